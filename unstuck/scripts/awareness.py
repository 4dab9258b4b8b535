"""Whether a script knows that its action has failed, or deals with that itself. Then the failure is no incident."""

from __future__ import annotations

from itertools import islice
from typing import Protocol

from unstuck.agent.progress import Progress
from unstuck.agent.trouble import Trouble
from unstuck.agent.verify.writes import is_login
from unstuck.agent.world import World
from unstuck.core.safety.replies import Outcome
from unstuck.core.trace import Symptom
from unstuck.scripts import checks, handlers
from unstuck.scripts.calls import Action, Call, End, Wait, text_of
from unstuck.scripts.checks import Check, RefusalChecks
from unstuck.scripts.first_try import WRONG_PAGE

_FAILED_WRITE = (Symptom.WRITE_REJECTED, Symptom.WRITE_UNKNOWN)
# The site has said no, which a test may have come for.
_TURNED_DOWN = (Symptom.WRITE_REJECTED, Symptom.OBJECTION)
FAILURES = (*_FAILED_WRITE, Symptom.WRITE_REFUSED, Symptom.OBJECTION, Symptom.VALUE_REFUSED, *WRONG_PAGE)


class ScriptReads(Protocol):
    """What the script has looked at since its last action. See `Guard` for each member."""

    world: World
    reads: list[Check]
    reads_replies: bool
    has_read_body: bool


class Awareness:
    """Of one action's outcome."""

    def __init__(self, script: ScriptReads, action: Action | None) -> None:
        self._script, self._world, self._action = script, script.world, action
        self._checks = RefusalChecks(self._world, action)
        self.saw_failure = False

    async def follow_wait(self, progress: Progress, wait: Wait, trouble: Trouble) -> bool:
        """Whether the wait has passed. Also notes whether that showed the failure to the script."""
        self.saw_failure |= trouble.symptom is Symptom.WRITE_REFUSED and self._script.reads_replies
        if trouble.symptom not in FAILURES or checks.expects_success(wait):
            return await wait.has_come(0)
        # The page may take a moment to show the failure that the script is waiting for.
        passed = await wait.has_come(None if checks.reports_error(wait.words, "") else 0.5)
        if passed and not self.saw_failure:
            self.saw_failure = await self._has_seen(progress, trouble, Check.of_wait(wait))
        return passed

    def may_retry_write(self, progress: Progress, wait: Wait) -> bool:
        """A handler around both the write and the wait for it is the start of a retry."""
        if not (self._action and progress.wrote) or progress.made.verdict.outcome is Outcome.RETRYABLE:
            return False
        around_action = [block for _, block in handlers.blocks_around(self._action.callers)]
        return any(block in around_action for _, block in islice(handlers.blocks_around(wait.callers), 1))

    async def handles(self, progress: Progress, trouble: Trouble, following: Call) -> bool:
        """Whether the script reads the response, retries by itself, or has read the error from the page."""
        symptom, script, action = trouble.symptom, self._script, self._action
        if symptom in (Symptom.WRITE_REJECTED, Symptom.WRITE_REFUSED) and self._has_seen_reply(progress):
            return True
        # A fixture may read the whole page as it ends, which says nothing of what the test has asserted.
        has_checked = any(each.call.finder or each.is_asserted for each in script.reads)
        is_last = isinstance(following, End) and not (has_checked or script.reads_replies)
        if symptom in _TURNED_DOWN and is_last and action and self._may_assert_refusal(progress, action):
            return not self._hides_rejection(progress, trouble)
        retries = isinstance(following, Action) and (following.repeats(action) or is_login(self._world, progress))
        if symptom is Symptom.WRITE_REFUSED and retries:
            return True
        for check in script.reads:
            if await self._has_seen(progress, trouble, check):
                return True
        return False

    def _may_assert_refusal(self, progress: Progress, action: Action) -> bool:
        """An address shows a refusal only by staying as it was."""
        return handlers.asserts_from(action.callers, of_address=not progress.dispatch or checks.has_stayed(progress))

    async def _has_seen(self, progress: Progress, trouble: Trouble, check: Check) -> bool:
        symptom = trouble.symptom
        if checks.awaits_next_page(check, progress):
            return False
        # Nothing is written by either, and a job fails at its next step.
        if not check.is_read and (symptom is Symptom.VALUE_REFUSED or is_login(self._world, progress)):
            return True
        if symptom in _TURNED_DOWN or trouble.stale:
            is_shown = await self._checks.shows(check, progress, trouble)
            return is_shown and not self._hides_rejection(progress, trouble)
        if check.negative:
            return False
        if isinstance(check.call, Wait) and symptom not in (*_FAILED_WRITE, Symptom.WRITE_REFUSED):
            return True
        if checks.awaits_any_answer(check):
            return False
        return checks.reports_error(f"{check.words} {await text_of(check.call.finder)}", trouble.quote)

    def _has_seen_reply(self, progress: Progress) -> bool:
        """The status alone does not show a refusal that came as a 200."""
        script = self._script
        return script.reads_replies and (script.has_read_body or not 200 <= progress.made.verdict.status < 300)

    def _hides_rejection(self, progress: Progress, trouble: Trouble) -> bool:
        """The page changed ahead of the reply, and has not since. So no check of it can have shown the refusal."""
        view, is_told = progress.view, self._has_seen_reply(progress) or self._world.session.dialogs
        has_run_ahead = view.ignores_reply and view.digest != progress.made.before.digest
        return trouble.symptom is Symptom.WRITE_REJECTED and has_run_ahead and not is_told
