"""A page may put a write off, as an autosave or an "Undo send" does. Leaving the page first would lose it."""

from __future__ import annotations

import contextlib
import re
import time
from collections.abc import Callable
from dataclasses import dataclass

from unstuck.agent.browser.session import Interrupted, Unresponsive
from unstuck.agent.permits import remembered
from unstuck.agent.progress import Progress
from unstuck.agent.verify.pending import LONGEST_DELAY, offers_next_target
from unstuck.agent.view import Timer, View
from unstuck.agent.world import World
from unstuck.core.language import lexicon
from unstuck.core.safety.gate import acts

# Seconds for an outbox, whose timer cannot be seen or tied to the action.
_OUTBOX_SECONDS = 10.0
_MOST_KEPT = 50


@dataclass(frozen=True, slots=True)
class _Suspect:
    """An action that may not have sent all that it will."""

    progress: Progress
    # The page, the control's label or an earlier run says that it writes, and no write has been seen.
    owes_write: bool
    # The network's request count when its step ended.
    mark: int


class PutOffWrites:
    def __init__(self, world: World, warn: Callable[[str], None]) -> None:
        self._world, self._warn = world, warn
        self._suspects: list[_Suspect] = []

    def note(self, progress: Progress) -> None:
        """Takes each step that has acted."""
        doc, has_submitted = progress.view.doc, progress.wrote and progress.traits.triggers
        self._suspects = [
            each
            for each in self._suspects[-_MOST_KEPT:]
            if each.progress.view.doc == doc and not (has_submitted and each.progress.traits.sets_value)
        ]
        has_work = progress.view.scheduled or progress.view.tally["handed"]
        if progress.dispatch and progress.on_same_page and progress.traits.may_write and has_work:
            suspect = _Suspect(progress, self._owes_write(progress), self._world.session.network.count)
            self._suspects += [suspect] * (suspect.owes_write or not progress.wrote)

    async def before_step(self, following: Progress | None) -> bool:
        """With None, the run is about to end. Returns whether there was anything to wait for."""
        suspects = [each for each in self._suspects if await self._is_at_risk(each, following)]
        await self._wait(suspects, is_last=following is None)
        if not following or following.traits.leaves:
            await self._wait_for_openers()
        return bool(suspects)

    async def before_recovery(self, stuck: Progress) -> None:
        """Recovery may reload the page, or give up."""
        likely = [each for each in self._suspects if each.owes_write or each.progress.traits.sets_value]
        if not (stuck.caller or _takes_back(stuck)):
            await self._wait(likely)

    async def _wait(self, suspects: list[_Suspect], *, is_last: bool = False) -> None:
        if not suspects:
            return
        world = self._world
        self._suspects = [each for each in self._suspects if each not in suspects]
        deadline = time.monotonic() + world.policy.put_off_limit
        with contextlib.suppress(Interrupted, Unresponsive):
            view, mark = await world.look(after_action=True), world.session.network.count
            while time.monotonic() < deadline and (
                view.awaits_socket
                or world.session.network.is_busy_since(mark)
                or any(self._is_pending(each, view, is_last=is_last) for each in suspects)
            ):
                await world.session.pause(0.1)
                view = await world.look(after_action=True)
            for suspect in suspects:
                if self._is_still_owed(suspect, view):
                    self._warn(_given_up(suspect.progress))

    async def _wait_for_openers(self) -> None:
        """A pop-up may have its opener do the work, where the timers pass for those of the action that opened it."""
        session, last = self._world.session, self._world.last
        if session.tabs_opened < 2 or not last or last.wrote or last.step.call or not last.traits.may_write:
            return
        deadline, mark = time.monotonic() + LONGEST_DELAY / 1000, session.network.count
        with contextlib.suppress(Interrupted, Unresponsive):
            while time.monotonic() < deadline:
                looks = [look for tab in list(session.tabs) for _, look in await session.call_all("lookAfter", tab)]
                timers = (Timer(**each) for look in looks for each in look["scheduled"])
                is_due = any(each.action > 0 and not each.repeats and each.delay <= LONGEST_DELAY for each in timers)
                if not is_due and not session.network.is_busy_since(mark):
                    return
                await session.pause(0.1)

    def _owes_write(self, progress: Progress) -> bool:
        view = progress.view
        if progress.wrote:
            return any(lexicon.says(line, "undo") for line in view.added)
        if progress.traits.sets_value:
            return any(len(line) < 50 and lexicon.says(line, "unsaved", "loading") for line in view.added)
        if offers_next_target(progress):
            return False
        element = progress.made.element
        has_moved = bool(element and element.href) and view.url != progress.made.before.url
        if (has_moved and not acts(progress.name)) or (element and re.fullmatch("h[1-6]|summary", element.tag)):
            # The lines of another page or of a section are no report of the click.
            return bool(remembered(self._world, progress, progress.made.before.url))
        says_so = bool(view.messages) or any(lexicon.says(line, "success", "undo") for line in view.added[:2])
        return says_so or acts(progress.name) or bool(remembered(self._world, progress, progress.made.before.url))

    async def _is_at_risk(self, suspect: _Suspect, following: Progress | None) -> bool:
        """Whether what comes next may leave the page. Any button may, by script."""
        earlier = suspect.progress
        if earlier.step.call:
            # A script does its own waiting, and only its end would lose a write unnoticed.
            return not following and (suspect.owes_write or earlier.traits.sets_value)
        if not following or following.traits.leaves:
            return True
        if _takes_back(following):
            return False
        if not following.traits.clicks or not following.step.target or not self._timers(suspect, earlier.view):
            return following.traits.clicks and suspect.owes_write and not earlier.wrote
        if (suspect.owes_write and not earlier.wrote) or (earlier.traits.sets_value and not acts(following.name)):
            return True
        with contextlib.suppress(Interrupted, Unresponsive):
            return any(each.href for each in await self._world.shown(following.step.target, following.traits.finds))
        return False

    def _timers(self, suspect: _Suspect, view: View, *, is_last: bool = False) -> list[Timer]:
        """The action's own timers that are worth waiting for."""
        progress = suspect.progress
        asked = any(not each.polled for each in self._world.session.network.since(progress.made.mark)[:1])
        was_silent = not asked or suspect.mark == progress.made.mark
        is_likely = suspect.owes_write or (was_silent and (is_last or progress.traits.sets_value))
        limit = self._world.policy.put_off_limit * 1000 if is_likely else LONGEST_DELAY
        # A countdown repeats until it sends.
        counts_down = suspect.owes_write and was_silent and not self._has_sent(suspect)
        own = (each for each in view.scheduled if each.action == progress.made.id and each.left <= limit)
        return [each for each in own if counts_down or not each.repeats]

    def _has_sent(self, suspect: _Suspect) -> bool:
        later = self._world.session.network.since(suspect.mark)
        return suspect.progress.wrote or any(each.kind in ("write", "ambient") for each in later)

    def _is_pending(self, suspect: _Suspect, view: View, *, is_last: bool) -> bool:
        if self._timers(suspect, view, is_last=is_last):
            return True
        progress = suspect.progress
        if self._has_sent(suspect) or view.socket_sends or not (suspect.owes_write or progress.made.stored):
            return False
        # An outbox is emptied by a worker, or at the next tick of one of the page's intervals.
        ticks = [each.delay / 1000 + 0.2 for each in view.scheduled if each.repeats and suspect.owes_write]
        # The tick may itself put the write off.
        known = {each.delay for each in progress.view.scheduled}
        is_deferred = suspect.owes_write and any(each.repeats and each.delay not in known for each in view.scheduled)
        seconds = [_OUTBOX_SECONDS] if progress.view.tally["handed"] or is_deferred else ticks
        return any(progress.made.age < each <= _OUTBOX_SECONDS + 0.2 for each in seconds)

    def _is_still_owed(self, suspect: _Suspect, view: View) -> bool:
        offers_undo = any(lexicon.says(line, "undo") for line in suspect.progress.view.added)
        has_timer = any(each.action == suspect.progress.made.id for each in view.scheduled)
        return offers_undo and has_timer and not self._has_sent(suspect)


def _takes_back(progress: Progress) -> bool:
    return progress.traits.clicks and lexicon.says(progress.name, "undo", "back_out")


def _given_up(progress: Progress) -> str:
    return (
        f"step {progress.goal.number}, {progress.step}: the page offered to undo it, and had sent nothing when it was "
        "left. Raise `put_off_limit` in the policy"
    )
