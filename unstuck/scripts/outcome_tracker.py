"""Verifies a script's action by the call that follows it.

An action does not say what effect it expects, and a test may provoke an error on purpose. So the action returns at
once, as it does in Playwright, and its step stays open until the script has seen the outcome or moves on.
"""

from __future__ import annotations

import asyncio
import contextlib
import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

from playwright.async_api import Error

from unstuck.agent.progress import Progress
from unstuck.agent.trouble import REQUEST_PENDING, Trouble
from unstuck.agent.verbs import traits_of
from unstuck.agent.verify.pending import offers_next_target
from unstuck.agent.view import View
from unstuck.core.safety.gate import acts
from unstuck.core.safety.replies import OUTAGE_STATUSES
from unstuck.core.task import Condition, Step
from unstuck.core.trace import Symptom
from unstuck.recovery.strategies import strategies
from unstuck.scripts import checks, handlers
from unstuck.scripts.awareness import FAILURES, Awareness, ScriptReads
from unstuck.scripts.calls import Action, Call, End, Wait
from unstuck.scripts.first_try import WRONG_PAGE, FirstTry, cannot_change

# Seconds that recovery gets after a call's own timeout has run out.
_LEAST_GRACE, _MOST_GRACE = 3.0, 10.0
_FOR_A_PROBE = ("wait", "outwait", "dismiss_blocker", "reveal", "relocate", "restore_values")
# These fix the action or the page load. Any other strategy could make a false assertion pass.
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
# While one of these lasts, the timeout of the script's wait does not count.
_PAUSES_WAIT = (Symptom.WRITE_PENDING, Symptom.WRITE_REFUSED, Symptom.NO_EFFECT, *WRONG_PAGE)
# A wait that passes within this many seconds costs one look at the page.
HEALTHY_WAIT = 0.3


class ScriptSide(ScriptReads, Protocol):
    """What the tracker needs of the guard. See `Guard` for each member."""

    last_reply: Any

    @property
    def intercepts(self) -> bool: ...

    async def answer(self, call: Call, *, was_stuck: bool) -> None: ...

    async def next_call(self) -> Call: ...

    async def look_ahead(self, action: Action, earlier: Progress) -> View | None: ...


class OutcomeTracker:
    def __init__(self, guard: ScriptSide, call: Action | Wait) -> None:
        self._guard, self._world = guard, guard.world
        self.action = call if isinstance(call, Action) else None
        # The call that the script is in.
        self.call: Call = call
        # When the script could no longer get on by itself.
        self.stuck_at: float | None = None
        # The script has gone on, and its call has no bearing on the step unless the field shows trouble.
        self.is_reading_back = False
        self._has_gone_first = self._may_go_on = self._wait_is_paused = False
        # No remedy can take back what the script has read of the rows that a failed filter left.
        self._has_read_stale_data = False
        self._awareness = Awareness(guard, self.action)

    async def go_first(self, progress: Progress, is_known: Callable[[Symptom], bool]) -> None:
        action = self.action
        if not action or self._has_gone_first:
            return
        self._has_gone_first, earlier_reply = True, self._guard.last_reply
        if not await FirstTry(self._world, progress, action, is_known).make():
            self.stuck_at, action.stuck_in = time.monotonic(), progress.view.doc
            return
        reply = self._guard.last_reply
        met_outage = reply is not earlier_reply and reply.status in OUTAGE_STATUSES and self._may_load_again()
        if action.error or met_outage:
            return
        # A field is judged by a look from just after its input, and not by the script's next call.
        if not progress.traits.sets_value:
            await self.let_go_on(progress)
        elif action.is_read_back_later:
            await self._take_next_call()
            self.is_reading_back = True

    async def early_view(self, progress: Progress) -> View | None:
        call = self.call
        return (
            await self._guard.look_ahead(call, progress) if self.is_reading_back and isinstance(call, Action) else None
        )

    def retire(self) -> Call:
        """Returns the call that the script is in. A late write may reopen the step after that has been answered."""
        call, self.call = self.call, Call()
        return call

    def _may_load_again(self) -> bool:
        """A script that does not look at a response would take the error page for an empty list, or the last page."""
        action, guard = self.action, self._guard
        assert action
        looks = guard.reads_replies or (action.name == "goto" and not handlers.discards_result(action.place))
        return not (looks or guard.intercepts or action.is_left_alone)

    def may_yet_succeed(self, progress: Progress) -> bool:
        wait, trouble = self.call, progress.trouble
        assert trouble
        if self.stuck_at is None and isinstance(wait, Wait) and not (wait.has_failed or wait.has_passed):
            is_plain = trouble.symptom in (Symptom.WRITE_REFUSED, *WRONG_PAGE) and trouble.definite
            is_stuck = (is_plain and not progress.view.busy) or cannot_change(
                self._world, progress.view, wait.time_left
            )
            if wait.is_left_alone or not is_stuck:
                return True
        self.stuck_at = self.stuck_at or time.monotonic()
        return False

    @property
    def has_timed_out(self) -> bool:
        call = self.call
        return call.has_failed if isinstance(call, Wait) else call is self.action and call.time_left <= 0

    @property
    def is_overdue(self) -> bool:
        call, stuck_for = self.call, time.monotonic() - (self.stuck_at or math.inf)
        if call is self.action:
            grace = min(max(call.time_allowed / 2, _LEAST_GRACE), _MOST_GRACE)
            return call.time_left <= 0 and stuck_for > grace and not self._world.ledger.in_doubt()
        if not isinstance(call, Wait) or not call.has_failed:
            return False
        return not self._wait_is_paused or (stuck_for > _MOST_GRACE and not self._world.ledger.in_doubt())

    def permits(self, strategy: str) -> bool:
        call = self.call
        if self._has_read_stale_data or strategy == "restart_browser" or self._would_lose_state(strategy):
            return False
        if strategy == "wait" and self.has_timed_out and not self._world.ledger.in_doubt():
            return False
        is_probe = call.timeout is not None and 0 < call.timeout <= handlers.PROBE_SECONDS
        if isinstance(call, Wait) and (call.is_assertion or call.negative or is_probe):
            return (
                strategy in _FOR_THE_ACTION
                if self._wait_is_paused
                else strategy in ("wait", "outwait", "redo_previous")
            )
        return not (is_probe and call is self.action) or strategy in _FOR_A_PROBE

    def _would_lose_state(self, strategy: str) -> bool:
        """Unguarded actions, and content that the script put in the page, would not survive leaving it."""
        checkpoint = self._world.history.checkpoint
        leaves = strategy == "forage" or (
            strategy in strategies() and strategies()[strategy].disturbs and strategy != "resend"
        )
        can_return = checkpoint.replayable and checkpoint.url.startswith(("http", "file"))
        return leaves and bool(checkpoint.url) and not can_return

    def is_kept_waiting(self) -> bool:
        return self._may_go_on

    async def let_go_on(self, progress: Progress) -> None:
        self._may_go_on = self._wait_is_paused = False
        if not self.is_reading_back:
            await self._take_next_call()
        elif isinstance(self.call, Action):
            self.call.sighted = None
        call, self.is_reading_back = self.call, False
        expect = Condition(awaited=call) if isinstance(call, Wait) else None
        timeout = (
            call.timeout if isinstance(call, Wait) and (call.timeout or 0) > self._world.policy.step_timeout else None
        )
        upcoming = () if isinstance(call, End) else (call.step if isinstance(call, Action) else Step("wait"),)
        progress.expect(expect, timeout, upcoming)
        if isinstance(call, Wait):
            await self._wait_briefly(call)

    async def _take_next_call(self) -> None:
        await self._guard.answer(self.call, was_stuck=self.stuck_at is not None)
        self.call, self.stuck_at = await self._guard.next_call(), None

    async def _wait_briefly(self, wait: Wait) -> None:
        network = self._world.session.network

        async def recheck_after_write() -> None:
            while network.awaits_write:
                network.changed.clear()
                await network.changed.wait()
            wait.recheck()

        watching = network.awaits_write and asyncio.ensure_future(recheck_after_write())
        await wait.has_come(HEALTHY_WAIT)
        if watching:
            watching.cancel()

    async def review(self, progress: Progress, trouble: Trouble | None) -> Trouble | None:
        call = self.call
        if call is self.action:
            return self._after_acting(progress, trouble)
        if self.is_reading_back:
            # The look is from the moment of the input, so it cannot show what came of the input's own request.
            if not trouble and (progress.view.tally["reads"] or progress.view.tally["writes"]):
                trouble = REQUEST_PENDING
            self._may_go_on = trouble is not None
            return trouble
        if self.action and not progress.dispatch:
            self._wait_is_paused = True
            return trouble
        if isinstance(call, Wait):
            return await self._during_wait(progress, trouble, call)
        return trouble if trouble and await self._must_recover(progress, trouble) else None

    def _after_acting(self, progress: Progress, trouble: Trouble | None) -> Trouble | None:
        action = self.action
        assert action
        if not progress.dispatch:
            return trouble
        if progress.step.verb == "type" and (whole := progress.view.held.get(progress.goal.path)) is not None:
            # A retry of `type` would append the text twice, so it becomes a `fill`.
            fill = replace(action, name="fill", arguments={"value": whole})
            fill.step = replace(progress.step, verb="fill", value=whole, call=fill)
            progress.amend(fill.step, traits_of("fill"))
        if action.error and progress.traits.navigates:
            if trouble:
                return trouble
            # The call had no response. It gets that of the retry.
            action.error, action.result = None, self._guard.last_reply
        elif trouble and progress.view.status in OUTAGE_STATUSES and not progress.wrote and self._may_load_again():
            return trouble
        self._may_go_on = trouble is not None or not progress.traits.sets_value
        return trouble

    async def _during_wait(self, progress: Progress, trouble: Trouble | None, wait: Wait) -> Trouble | None:
        if not trouble:
            return None
        wait.note_page(progress.view.digest)
        symptom = trouble.symptom
        passed = await self._awareness.follow_wait(progress, wait, trouble)
        if wait.has_failed and wait.is_left_alone and not self._awareness.may_retry_write(progress, wait):
            self._may_go_on = self.action is not None
            return trouble if self.action else None
        if symptom in FAILURES and self._awareness.saw_failure:
            if symptom is Symptom.LOGIN_PAGE:
                self._world.history.login = None
            return None if passed else Trouble(Symptom.UNMET, f"the page does not show {wait}")
        if passed and not _overrides_pass(symptom, wait):
            self._may_go_on = self.action is not None
            return trouble if self.action else None
        self._pause_or_restart(wait, symptom)
        return trouble

    def _pause_or_restart(self, wait: Wait, symptom: Symptom) -> None:
        if wait.is_left_alone:
            return
        is_slow = wait.has_failed and not wait.is_assertion and self._world.session.network.busy
        if symptom in _PAUSES_WAIT or (symptom is Symptom.BUSY and (self._wait_is_paused or is_slow)):
            self._wait_is_paused = True
        elif self._wait_is_paused and symptom not in FAILURES:
            # The action has gone through, so the wait gets its full timeout from now.
            self._wait_is_paused = False
            if self.stuck_at or wait.has_failed:
                wait.start()

    async def _must_recover(self, progress: Progress, trouble: Trouble) -> bool:
        """Whether the trouble must be dealt with before the script moves on."""
        symptom, wrote = trouble.symptom, progress.wrote
        if symptom is Symptom.BUSY:
            if progress.earlier:
                # The script did its waiting before recovery made the action again.
                return True
            # Playwright does not wait for a page to load before it leaves it.
            return trouble.in_transition and (wrote or self._has_target_next or isinstance(self.call, End))
        if symptom is Symptom.WRITE_PENDING:
            # The script's own route may be holding the request, and for good.
            is_held = self._guard.intercepts and progress.made.age > self._world.policy.patience
            return not (is_held or (offers_next_target(progress) and not self._is_reading_reply(progress)))
        if symptom in (Symptom.NO_EFFECT, Symptom.UNMET, Symptom.UNRESPONSIVE) or self._awareness.saw_failure:
            return False
        if symptom is Symptom.ASTRAY:
            return not self._guard.reads
        if symptom is Symptom.VALUE_REFUSED:
            return self._was_ignored(progress, trouble)
        if await self._awareness.handles(progress, trouble, self.call):
            return False
        if symptom in WRONG_PAGE and not wrote:
            self._has_read_stale_data |= trouble.stale and any(each.call.finder for each in self._guard.reads)
            return trouble.stale or await self._next_target_is_missing()
        if symptom is Symptom.OBJECTION and not wrote:
            submits = acts(progress.name) or bool(progress.element and progress.element.submits)
            return submits and isinstance(self.call, End)
        return True

    def _is_reading_reply(self, progress: Progress) -> bool:
        """The page gets a reply's body a moment before we do, and may already show what comes next."""
        writes = (each for each in self._world.session.network.since(progress.made.mark) if each.kind == "write")
        return all(each.status and time.monotonic() - each.answered < 1 for each in writes)

    @property
    def _has_target_next(self) -> bool:
        return isinstance(self.call, Action) and self.call.finder is not None

    def _was_ignored(self, progress: Progress, trouble: Trouble) -> bool:
        """Whether the field has dropped the text, as one does that wants keystrokes. Any other change is the page's."""
        if not progress.traits.fills or self._guard.reads or (self.action and self.action.is_left_alone):
            return False
        if progress.view.held.get(progress.goal.path) or progress.wrote or progress.view.added:
            progress.warn(trouble.seen)
            return False
        return True

    async def _next_target_is_missing(self) -> bool:
        following = self.call
        if not (isinstance(following, Action) and following.finder) or following.is_left_alone:
            return False
        with contextlib.suppress(Error):
            await following.finder.locator.first.wait_for(state="attached", timeout=1000)
            return False
        return True


def _overrides_pass(symptom: Symptom, wait: Wait) -> bool:
    """Whether to recover though the wait passed, as when a page shows "Saved" and the request failed."""
    if symptom in (Symptom.WRITE_REFUSED, *WRONG_PAGE):
        return True
    is_failure = symptom in FAILURES or (symptom is Symptom.NO_EFFECT and not wait.negative)
    return is_failure and checks.expects_success(wait)
