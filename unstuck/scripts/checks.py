"""What a script's own check says of its intent. A test may provoke a refusal on purpose, and a job never does."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any

from unstuck.agent.progress import Progress
from unstuck.core.language import lexicon
from unstuck.scripts.calls import Wait
from unstuck.scripts.finder import Finder


def expects_success(wait: Wait) -> bool:
    if wait.negative:
        return _looks_for_error(wait.finder)
    return lexicon.says(wait.words, "success") and not lexicon.says(wait.words, "refusal")


def only_keeps_pace(wait: Wait, progress: Progress) -> bool:
    """It waits for the next page, whatever that says, or for the action's dialog to close."""
    if not progress.dispatch:
        return False
    before, view, element = progress.made.before, progress.view, progress.made.element
    if wait.negative:
        return bool(element and element.in_modal and wait.finder and wait.finder.parsed.role == "dialog")
    is_address = wait.name == "wait_for_url" and wait.page.url != before.url
    is_heading = wait.words == view.heading != before.heading and view.status < 400 and not view.posted
    return (is_address or is_heading) and not lexicon.says(wait.words, "refusal", "trouble", "error_page")


def awaits_entry(wait: Wait, added: Collection[str], entered: Collection[str]) -> bool:
    """It waits for the page to list what was entered, which a page may do before the site has answered."""
    return not wait.negative and wait.words in entered and wait.words in added


def found_no_error(finder: Finder | None, result: Any) -> bool:
    return not result and _looks_for_error(finder)


def reports_error(text: str, quoted: str) -> bool:
    return lexicon.says(text[:2000], "refusal", "error_page") or bool(quoted and quoted in " ".join(text.split()))


def _looks_for_error(finder: Finder | None) -> bool:
    return finder is not None and bool(re.search("error|danger", finder.selector, re.IGNORECASE))
