"""Verifies a script's action by the call that follows it.

An action does not say what effect it expects, and a test may provoke an error on purpose. So the action returns at
once, as it does in Playwright, and its step stays open until the script has seen the outcome or moves on.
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

# A call with a timeout this short is a probe: it checks for something that may well be absent.
_PROBE_SECONDS = 5.0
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
_FAILED_WRITE = (Symptom.WRITE_REJECTED, Symptom.WRITE_UNKNOWN)
_WRONG_PAGE = (Symptom.ERROR_PAGE, Symptom.LOGIN_PAGE)
# While one of these lasts, the timeout of the script's wait does not count.
_PAUSES_WAIT = (Symptom.WRITE_PENDING, Symptom.WRITE_REFUSED, Symptom.NO_EFFECT, *_WRONG_PAGE)
_FAILURES = (*_FAILED_WRITE, Symptom.WRITE_REFUSED, Symptom.OBJECTION, Symptom.VALUE_REFUSED, *_WRONG_PAGE)
_GRACE = 0.05


class ScriptSide(Protocol):
    """What the tracker needs of the guard. See `Guard` for each member."""

    world: World
    reads: list[tuple[Finder | None, Any]]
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
        self._may_go_on = self._wait_is_paused = False
        self._script_saw_failure = False
        self._began = time.monotonic()

    @property
    def is_overdue(self) -> bool:
        if isinstance(self.call, Action) and self.call.name == "goto" and self.call.result:
            # The script may want to check the error status itself, so recovery gets little time.
            return time.monotonic() - self._began > _PROBE_SECONDS
        if not isinstance(self.call, Wait) or not self.call.has_failed:
            return False
        return not self._wait_is_paused or (self.call.age > 2 * _PROBE_SECONDS and not self._world.ledger.in_doubt())

    def permits(self, strategy: str) -> bool:
        call = self.call
        if strategy == "restart_browser" or (strategy not in ("wait", "outwait") and is_meant_to_fail(call.place)):
            return False
        if self._would_lose_state(strategy):
            return False
        is_probe = call.timeout is not None and 0 < call.timeout <= _PROBE_SECONDS
        if isinstance(call, Wait) and (call.is_assertion or call.negative or is_probe):
            return (
                strategy in _FOR_THE_ACTION
                if self._wait_is_paused
                else strategy in ("wait", "outwait", "redo_previous")
            )
        return not (is_probe and call is self._action) or strategy in _FOR_A_PROBE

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
            self._wait_is_paused = True
            return trouble
        if isinstance(call, Wait):
            return await self._during_wait(progress, trouble, call)
        return trouble if trouble and await self._must_recover(progress, trouble) else None

    def _after_acting(self, progress: Progress, trouble: Trouble | None) -> Trouble | None:
        action = self._action
        assert action
        if not progress.dispatch:
            return trouble
        if progress.step.verb == "type" and (whole := progress.view.held.get(progress.goal.path)) is not None:
            # A retry of `type` would append the text twice, so it becomes a `fill`.
            fill = replace(action, name="fill", arguments={"value": whole})
            fill.step = replace(progress.step, verb="fill", value=whole, call=fill)
            progress.amend(fill.step, traits_of("fill"))
        if progress.traits.navigates and (
            action.error or progress.made.reloaded or progress.view.status in OUTAGE_STATUSES
        ):
            # `goto` returns the response of the last retry.
            if trouble:
                return trouble
            action.error, action.result = None, self._guard.last_reply
        elif trouble and progress.view.status in OUTAGE_STATUSES and not progress.wrote and not progress.on_same_page:
            # The script would take the error page for an empty list, or for the last page.
            return trouble
        self._may_go_on = trouble is not None or not progress.traits.sets_value
        return trouble

    async def _during_wait(self, progress: Progress, trouble: Trouble | None, wait: Wait) -> Trouble | None:
        if not trouble:
            return None
        wait.note_page(progress.view.digest)
        symptom = trouble.symptom
        self._script_saw_failure |= symptom is Symptom.WRITE_REFUSED and self._guard.reads_replies
        passed = await self._poll(wait, trouble)
        if symptom in _FAILURES and self._script_saw_failure:
            if symptom is Symptom.LOGIN_PAGE:
                self._world.history.login = None
            return None if passed else Trouble(Symptom.UNMET, f"the page does not show {wait}")
        if passed and not _overrides_pass(symptom, wait):
            self._may_go_on = self._action is not None
            return trouble if self._action else None
        self._pause_or_restart(wait, symptom)
        return trouble

    async def _poll(self, wait: Wait, trouble: Trouble) -> bool:
        """Whether the wait has passed. Also notes whether that showed the failure to the script."""
        if trouble.symptom not in _FAILURES or _expects_success(wait):
            return await wait.has_come(0)
        # The page may take a moment to show the failure that the script is waiting for.
        passed = await wait.has_come(None if _reports_error(wait.words, "") else 0.5)
        if passed and not wait.negative:
            shows_on_page = trouble.symptom not in (*_FAILED_WRITE, Symptom.WRITE_REFUSED)
            self._script_saw_failure |= shows_on_page or _reports_error(await wait.shown(), trouble.quote)
        return passed

    def _pause_or_restart(self, wait: Wait, symptom: Symptom) -> None:
        if symptom in _PAUSES_WAIT or (symptom is Symptom.BUSY and self._wait_is_paused):
            self._wait_is_paused = True
        elif self._wait_is_paused and symptom not in _FAILURES:
            # The action has gone through, so the wait gets its full timeout from now.
            self._wait_is_paused = False
            wait.start()

    async def _must_recover(self, progress: Progress, trouble: Trouble) -> bool:
        """Whether the trouble must be dealt with before the script moves on."""
        symptom, wrote = trouble.symptom, progress.wrote
        if symptom is Symptom.BUSY:
            return trouble.in_transition
        if symptom is Symptom.WRITE_PENDING:
            return not self._guard.intercepts
        if symptom in (Symptom.NO_EFFECT, Symptom.UNMET, Symptom.UNRESPONSIVE) or self._script_saw_failure:
            return False
        if symptom is Symptom.VALUE_REFUSED:
            return not self._guard.reads
        if await self._script_handles(progress, trouble):
            return False
        if symptom in _WRONG_PAGE and not wrote:
            return await self._next_target_is_missing()
        if symptom is Symptom.OBJECTION and not wrote:
            return isinstance(self.call, End) and (
                acts(progress.name) or bool(progress.element and progress.element.submits)
            )
        return True

    async def _script_handles(self, progress: Progress, trouble: Trouble) -> bool:
        """Whether the script reads the response, retries by itself, or has read the error from the page."""
        symptom, guard, following = trouble.symptom, self._guard, self.call
        if symptom in (Symptom.WRITE_REJECTED, Symptom.WRITE_REFUSED) and guard.reads_replies:
            return True
        retries = isinstance(following, Action) and (
            str(following.step) == str(progress.step) or is_login(self._world, progress)
        )
        if symptom is Symptom.WRITE_REFUSED and retries:
            return True
        for finder, result in guard.reads:
            if _reports_error(f"{result} {await text_of(finder) if result else ''}", trouble.quote):
                return True
        return False

    async def _next_target_is_missing(self) -> bool:
        following = self.call
        with contextlib.suppress(Error):
            return isinstance(following, Action) and bool(
                following.finder and not await following.finder.locator.count()
            )
        return True


def _expects_success(wait: Wait) -> bool:
    return lexicon.says(wait.words, "success") and not lexicon.says(wait.words, "refusal")


def _overrides_pass(symptom: Symptom, wait: Wait) -> bool:
    """Whether to recover though the wait passed, as when a page shows "Saved" and the request failed."""
    if symptom in (Symptom.WRITE_REFUSED, *_WRONG_PAGE):
        return True
    return symptom in (Symptom.NO_EFFECT, *_FAILURES) and _expects_success(wait)


def _reports_error(text: str, quoted: str) -> bool:
    return lexicon.says(text[:2000], "refusal", "error_page") or bool(quoted and quoted in " ".join(text.split()))
