"""Notices a link or a `goto` that the site has sent elsewhere, so that the next step would act in the wrong place."""

from __future__ import annotations

import re
from urllib.parse import urlsplit

from unstuck.agent.progress import Progress
from unstuck.agent.trouble import Trouble
from unstuck.agent.verify import page_errors
from unstuck.agent.world import World
from unstuck.core.language.records import RecordId, Sameness, compare_records
from unstuck.core.language.words import holds_whole
from unstuck.core.trace import Symptom


def sent_elsewhere(world: World, progress: Progress) -> Trouble | None:
    first = next((each for each in world.session.network.since(progress.made.mark) if each.document), None)
    if not first or not first.location or progress.wrote or progress.step.call:
        return None
    asked, shown = urlsplit(first.url).path.rstrip("/"), urlsplit(progress.view.url).path.rstrip("/")
    if _is_another_record(asked, shown, progress.view.heading, progress.name):
        return Trouble(Symptom.ASTRAY, f'{asked} led to {shown}, "{progress.view.heading}"', definite=True)
    # A section's own first page may have a banner that is no answer.
    complaint = None if f"{shown}/".startswith(f"{asked}/") else page_errors.red_banner(world, progress)
    return complaint.as_trouble(definite=True) if complaint else None


def _is_another_record(asked: str, shown: str, heading: str, label: str) -> bool:
    """The number in an address may also be a version's or an account's. A record's is last, or in its heading."""
    if compare_records(RecordId(address=asked), RecordId(address=shown)) is not Sameness.DIFFERENT:
        return False
    texts = (asked, shown, shown.rpartition("/")[2], heading)
    wanted, found, last, named = (set(re.findall(r"\b\d+\b", each)) for each in texts)
    is_as_asked = bool((wanted - found) & named) or holds_whole(heading, label)
    return bool((found - wanted) & (last | named)) and not is_as_asked
