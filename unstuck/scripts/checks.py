"""Whether a script has seen that its action was turned down. A test may provoke a refusal, and a job never does.

It has if a check of its own looked at the refusal, or asserted that nothing came of the action. No other check counts.
"""

from __future__ import annotations

import contextlib
import re
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from unstuck.agent.browser.session import Interrupted, Unresponsive
from unstuck.agent.progress import Progress
from unstuck.agent.trouble import Trouble
from unstuck.agent.world import World
from unstuck.core.language import lexicon
from unstuck.scripts import handlers, methods
from unstuck.scripts.calls import Action, Call, Wait
from unstuck.scripts.finder import Finder, Unguardable

# A longer text, such as a whole page, has a word of refusal somewhere.
_LONGEST_MESSAGE = 600
# A script waits for these so that it can go on, whatever came of its action.
_READINESS = re.compile("enabled|disabled|editable|focused|wait_for_function")
_PRESENCE = re.compile("wait_for|visible|attached|count|empty|viewport")


@dataclass(frozen=True, slots=True)
class Check:
    """A wait or an assertion that has passed, or a read."""

    call: Call
    # The text that it asked for or got.
    words: str
    # It found something absent or false.
    negative: bool
    # What the script makes of the result is not known.
    is_read: bool = False

    @property
    def is_asserted(self) -> bool:
        """A mere wait keeps pace with the page, and a mere read may only be printed."""
        call = self.call
        return handlers.asserts_from(call.callers) if self.is_read else isinstance(call, Wait) and call.is_assertion

    @classmethod
    def of_wait(cls, wait: Wait) -> Check:
        if wait.name in methods.READS:
            return cls.of_read(wait, wait.result)
        return cls(wait, wait.words, wait.negative)

    @classmethod
    def of_read(cls, call: Call, result: Any) -> Check:
        text = " ".join(map(str, result)) if isinstance(result, list) and call.name != "all" else result
        words = text if text and isinstance(text, str) else call.finder.parsed.words if call.finder else ""
        return cls(call, words, not result, is_read=True)


class Sign(Enum):
    REFUSAL = auto()
    # The page is as it was before the action.
    NO_CHANGE = auto()
    # The action has brought something else: a new page, an entry in a list, a dialog that closed.
    CHANGE = auto()
    NOTHING = auto()


class RefusalChecks:
    """The checks that follow one action."""

    def __init__(self, world: World, action: Action | None) -> None:
        self._world, self._action, self._has_seen_change = world, action, False

    async def shows(self, check: Check, progress: Progress, trouble: Trouble) -> bool:
        sign = await self._sign(check, progress, trouble.quote)
        self._has_seen_change |= sign is Sign.CHANGE
        # A script that has checked for the action's effect is not then asserting that it had none.
        is_asserted = sign is Sign.NO_CHANGE and check.is_asserted and not self._has_seen_change
        # Rows that a failed filter has left are just what a job would read, and assert to be there.
        return sign is Sign.REFUSAL or (is_asserted and not (trouble.stale and check.is_read))

    async def _sign(self, check: Check, progress: Progress, quote: str) -> Sign:
        call, finder = check.call, check.call.finder
        if not progress.dispatch or (check.negative and _looks_for_error(finder)):
            return Sign.NOTHING
        if not check.negative and reports_error(check.words, quote) and check.words.strip() not in self._entries:
            return Sign.REFUSAL
        if _READINESS.search(call.name):
            return Sign.NOTHING
        if not finder:
            return _of_whole_page(check, progress)
        match await self._subject(finder, check, progress):
            case "refusal":
                return Sign.NOTHING if awaits_any_answer(check) else Sign.REFUSAL
            case "same":
                return Sign.NOTHING if _says_success(check.words) and not check.negative else Sign.NO_CHANGE
            case "new":
                return Sign.REFUSAL if self._names_answer(check, progress) else Sign.CHANGE
            case "gone":
                return Sign.CHANGE
            case "absent":
                return self._of_absence(check, finder)
        return Sign.NOTHING

    async def _subject(self, finder: Finder, check: Check, progress: Progress) -> str | None:
        """See `subjectOfCheck` in adopt.js."""
        element = progress.made.element
        own = {"ref": element.ref, "checked": element.checked} if element and progress.on_same_page else {}
        with contextlib.suppress(Interrupted, Unresponsive, Unguardable):
            return await finder.subject(self._world.session, known=progress.made.lines, words=check.words, **own)
        return None

    def _names_answer(self, check: Check, progress: Progress) -> bool:
        """It asks by its words for a line that has no look of an error, with which the page answered the refusal."""
        words, view = check.words.strip(), progress.view
        is_answer = progress.on_same_page or view.posted
        is_named = bool(words) and not check.negative and (check.is_asserted or not check.is_read)
        is_line = any(words.casefold() in each.casefold() for each in view.added or (view.heading,))
        is_entry = any(len(each) > 2 and each in words for each in self._entries)
        return is_answer and is_named and is_line and not (_says_success(words) or is_entry)

    def _of_absence(self, check: Check, finder: Finder) -> Sign:
        if _says_success(f"{check.words} {finder.selector}"):
            return Sign.REFUSAL
        is_busy_sign = lexicon.says(check.words, "loading") or re.search(r"(ing|…|\.\.\.)$", check.words)
        is_effect = check.words and not is_busy_sign and finder.parsed.role != "dialog"
        return Sign.NO_CHANGE if is_effect else Sign.NOTHING

    @property
    def _entries(self) -> list[str]:
        """A page may list one before the site has answered."""
        return [*self._world.history.unsubmitted_values, *(self._action.file_names if self._action else ())]


def awaits_any_answer(check: Check) -> bool:
    """It waits for a message's box, which would have shown a success as well."""
    if not (finder := check.call.finder) or check.is_read or check.words or not _PRESENCE.search(check.call.name):
        return False
    return not _looks_for_error(finder) and not (check.is_asserted and finder.parsed.role == "alert")


def _of_whole_page(check: Check, progress: Progress) -> Sign:
    is_other_read = check.is_read and check.call.name != "title"
    return Sign.NO_CHANGE if is_other_read or has_stayed(progress) else Sign.CHANGE


def has_stayed(progress: Progress) -> bool:
    before, view = progress.made.before, progress.view
    return view.posted or (view.url, view.title) == (before.url, before.title)


def awaits_next_page(check: Check, progress: Progress) -> bool:
    """It waits for a new address or heading, whatever else that page says."""
    if not progress.dispatch or check.is_read or check.negative:
        return False
    before, view = progress.made.before, progress.view
    is_address = check.call.name == "wait_for_url" and check.call.page.url != before.url
    is_heading = check.words == view.heading != before.heading and view.status < 400 and not view.posted
    return (is_address or is_heading) and not lexicon.says(check.words, "refusal", "trouble", "error_page")


def found_nothing(reads: list[Check]) -> bool:
    """It has counted or listed elements, got none, asserts nothing of that, and has looked at no error."""
    if not any(each.negative and re.match("count|all", each.call.name) for each in reads):
        return False
    return not any(
        (each.is_read and each.is_asserted)
        or _looks_for_error(each.call.finder)
        or reports_error(each.words, "")
        or _looks_for_alert(each)
        for each in reads
    )


def _looks_for_alert(check: Check) -> bool:
    return bool(check.call.finder and check.call.finder.parsed.role == "alert")


def expects_success(wait: Wait) -> bool:
    return _looks_for_error(wait.finder) if wait.negative else _says_success(wait.words)


def reports_error(text: str, quoted: str) -> bool:
    is_worded = len(text) < _LONGEST_MESSAGE and lexicon.says(text, "refusal", "error_page")
    return is_worded or bool(quoted and quoted in " ".join(text.split()))


def _says_success(words: str) -> bool:
    return lexicon.says(words, "success") and not lexicon.says(words, "refusal")


def _looks_for_error(finder: Finder | None) -> bool:
    return finder is not None and bool(re.search("error|danger|invalid", finder.selector, re.IGNORECASE))
