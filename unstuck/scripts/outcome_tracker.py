"""Judges a script's action by the call that follows it.

A script states no effect with its action, and may well mean to provoke an error. So the action returns at once, as it
does in Playwright, and stays open until the script has seen its outcome or moves on.
"""

from __future__ import annotations

import contextlib
import time
from dataclasses import replace
from typing import Any, Protocol

from playwright.async_api import Error

from unstuck.agent.progress import Progress
from unstuck.agent.trouble import Trouble
from unstuck.agent.verbs import traits_of
from unstuck.agent.verify.writes import is_login
from unstuck.agent.world import World
from unstuck.core.language import lexicon
from unstuck.core.safety.gate import acts
from unstuck.core.safety.replies import OUTAGE_STATUSES
from unstuck.core.task import Condition, Step
from unstuck.core.trace import Symptom
from unstuck.recovery.strategies import strategies
from unstuck.scripts.calls import Action, Call, End, Wait, text_of
from unstuck.scripts.finder import Finder
from unstuck.scripts.methods import is_meant_to_fail

# A call with no more time than this asks whether something is there, and is ready to hear that it is not.
_PROBE = 5.0
_GENTLE = ("wait", "outwait", "dismiss_blocker", "reveal", "relocate", "restore_values")
# These mend the action or the page's loading. Any other could make a false assertion true.
_FOR_THE_ACTION = (
    "wait",
    "outwait",
    "click_again",
    "resend",
    "sign_in",
    "refresh",
    "retreat",
    "retype",
    "tick_box",
    "restore_values",
)
_FAILED_WRITE = (Symptom.WRITE_REJECTED, Symptom.WRITE_UNKNOWN)
_WRONG_PAGE = (Symptom.ERROR_PAGE, Symptom.LOGIN_PAGE)
# While one of these lasts, the time of the script's wait does not count.
_OF_THE_ACTION = (Symptom.WRITE_PENDING, Symptom.WRITE_REFUSED, Symptom.NO_EFFECT, *_WRONG_PAGE)
_GRACE = 0.05


class ScriptSide(Protocol):
    """What the tracker needs of the guard. See `Guard` for each member."""

    world: World
    glances: list[tuple[Finder | None, Any]]
    reads_replies: bool
    last_reply: Any

    @property
    def intercepts(self) -> bool: ...

    async def answer(self, call: Call) -> None: ...

    async def next_call(self) -> Call: ...


class OutcomeTracker:
    def __init__(self, guard: ScriptSide, call: Action | Wait) -> None:
        self._guard, self._world, self._action = guard, guard.world, call if isinstance(call, Action) else None
        # The call that the script is in.
        self.call: Call = call
        self._may_go_on = self._is_owed_time = False
        # The script has seen the failure for itself.
        self._knows = False
        self._began = time.monotonic()

    @property
    def is_overdue(self) -> bool:
        if isinstance(self.call, Action) and self.call.name == "goto" and self.call.result:
            # A script that checks statuses is not kept long.
            return time.monotonic() - self._began > _PROBE
        if not isinstance(self.call, Wait) or not self.call.has_failed:
            return False
        return not self._is_owed_time or (self.call.age > 2 * _PROBE and not self._world.ledger.in_doubt())

    def permits(self, strategy: str) -> bool:
        call, checkpoint = self.call, self._world.history.checkpoint
        if strategy == "restart_browser" or (strategy not in ("wait", "outwait") and is_meant_to_fail(call.place)):
            return False
        # What the script did unguarded, or put in the page itself, would not survive a reload.
        leaves = strategy == "forage" or (
            strategy in strategies() and strategies()[strategy].disturbs and strategy != "resend"
        )
        if leaves and checkpoint.url and not (checkpoint.replayable and checkpoint.url.startswith(("http", "file"))):
            return False
        is_probe = call.timeout is not None and 0 < call.timeout <= _PROBE
        if isinstance(call, Wait) and (call.is_assertion or call.negative or is_probe):
            return (
                strategy in _FOR_THE_ACTION if self._is_owed_time else strategy in ("wait", "outwait", "redo_previous")
            )
        return not (is_probe and call is self._action) or strategy in _GENTLE

    def is_kept_waiting(self) -> bool:
        return self._may_go_on

    async def let_go_on(self, progress: Progress) -> None:
        self._may_go_on = self._is_owed_time = False
        await self._guard.answer(self.call)
        call = self.call = await self._guard.next_call()
        expect = Condition(awaited=call) if isinstance(call, Wait) else None
        timeout = (
            call.timeout if isinstance(call, Wait) and (call.timeout or 0) > self._world.policy.step_timeout else None
        )
        upcoming = () if isinstance(call, End) else (call.step if isinstance(call, Action) else Step("wait"),)
        progress.expect(expect, timeout, upcoming)
        if isinstance(call, Wait):
            await call.has_come(_GRACE)

    async def review(self, progress: Progress, trouble: Trouble | None) -> Trouble | None:
        call = self.call
        if call is self._action:
            return self._after_acting(progress, trouble)
        if self._action and not progress.dispatch:
            self._is_owed_time = True
            return trouble
        if isinstance(call, Wait):
            return await self._during_wait(progress, trouble, call)
        return trouble if trouble and await self._stands(progress, trouble) else None

    def _after_acting(self, progress: Progress, trouble: Trouble | None) -> Trouble | None:
        action = self._action
        assert action
        if not progress.dispatch:
            return trouble
        if progress.step.verb == "type" and (whole := progress.view.held.get(progress.goal.path)) is not None:
            # Typed again, it would be added twice.
            fill = replace(action, name="fill", arguments={"value": whole})
            fill.step = replace(progress.step, verb="fill", value=whole, call=fill)
            progress.amend(fill.step, traits_of("fill"))
        if progress.traits.navigates and (
            action.error or progress.dispatch.reloaded or progress.view.status in OUTAGE_STATUSES
        ):
            # The script gets the reply that is there to stay.
            if trouble:
                return trouble
            action.error, action.result = None, self._guard.last_reply
        elif (
            trouble
            and progress.view.status in OUTAGE_STATUSES
            and not progress.dispatch.wrote
            and progress.view.doc != progress.dispatch.before.doc
        ):
            # The script would take the error page for an empty list, or for the last page.
            return trouble
        self._may_go_on = trouble is not None or not progress.traits.sets_value
        return trouble

    async def _during_wait(self, progress: Progress, trouble: Trouble | None, wait: Wait) -> Trouble | None:
        if not trouble:
            return None
        wait.note_page(progress.view.digest)
        self._knows |= trouble.symptom is Symptom.WRITE_REFUSED and self._guard.reads_replies
        symptom, cheers = (
            trouble.symptom,
            lexicon.says(wait.words, "success") and not lexicon.says(wait.words, "refusal"),
        )
        failed = symptom in (
            *_FAILED_WRITE,
            Symptom.WRITE_REFUSED,
            Symptom.OBJECTION,
            Symptom.VALUE_REFUSED,
            *_WRONG_PAGE,
        )
        # The page may take a moment to show the failure that the script is waiting to see.
        passed = await wait.has_come(0 if not failed or cheers else None if _complains(wait.words, "") else 0.5)
        if passed and failed and not wait.negative and not cheers:
            self._knows |= symptom not in (*_FAILED_WRITE, Symptom.WRITE_REFUSED) or _complains(
                await wait.shown(), trouble.quote
            )
        if failed and self._knows:
            if symptom is Symptom.LOGIN_PAGE:
                self._world.history.login = None
            return None if passed else Trouble(Symptom.UNMET, f"the page does not show {wait}")
        mendable = symptom in (Symptom.WRITE_REFUSED, *_WRONG_PAGE) or (symptom is Symptom.NO_EFFECT and cheers)
        if passed and not mendable and not (failed and cheers):
            self._may_go_on = self._action is not None
            return trouble if self._action else None
        if symptom in _OF_THE_ACTION or (symptom is Symptom.BUSY and self._is_owed_time):
            self._is_owed_time = True
        elif self._is_owed_time and not failed:
            # The action is through, and the wait gets its whole time from here.
            self._is_owed_time = False
            wait.start()
        return trouble

    async def _stands(self, progress: Progress, trouble: Trouble) -> bool:
        """Whether the trouble must be dealt with before the script moves on."""
        symptom, guard, following = trouble.symptom, self._guard, self.call
        wrote = bool(progress.dispatch and progress.dispatch.wrote)
        if symptom is Symptom.BUSY:
            return trouble.in_transition
        if symptom is Symptom.WRITE_PENDING:
            return not guard.intercepts
        if symptom in (Symptom.NO_EFFECT, Symptom.UNMET, Symptom.UNRESPONSIVE) or self._knows:
            return False
        if symptom is Symptom.VALUE_REFUSED:
            return not guard.glances
        if symptom in (Symptom.WRITE_REJECTED, Symptom.WRITE_REFUSED) and guard.reads_replies:
            return False
        tries_again = isinstance(following, Action) and (
            str(following.step) == str(progress.step) or is_login(self._world, progress)
        )
        if symptom is Symptom.WRITE_REFUSED and tries_again:
            return False
        for finder, result in guard.glances:
            if _complains(f"{result} {await text_of(finder) if result else ''}", trouble.quote):
                return False
        if symptom in _WRONG_PAGE and not wrote:
            with contextlib.suppress(Error):
                return isinstance(following, Action) and bool(
                    following.finder and not await following.finder.locator.count()
                )
            return True
        if symptom is Symptom.OBJECTION and not wrote:
            return isinstance(following, End) and (
                acts(progress.name) or bool(progress.element and progress.element.submits)
            )
        return True


def _complains(text: str, quoted: str) -> bool:
    return lexicon.says(text[:2000], "refusal", "error_page") or bool(quoted and quoted in " ".join(text.split()))
