"""Decides what a failure does to a script: whether it goes on, gets an error now, or fails at its end."""

from __future__ import annotations

import contextlib
from collections.abc import Awaitable, Callable

from playwright.async_api import Error

from unstuck.agent.progress import Progress
from unstuck.agent.verify.writes import is_login, judge_writes
from unstuck.core.incident import Incident, Stop
from unstuck.core.safety.outgoing import Outgoing
from unstuck.core.safety.replies import Outcome
from unstuck.core.trace import Symptom
from unstuck.engine.interpreter import Interpreter
from unstuck.scripts import failures
from unstuck.scripts.calls import Action, Call, End, Wait
from unstuck.scripts.first_try import WRONG_PAGE
from unstuck.scripts.outcome_tracker import OutcomeTracker
from unstuck.scripts.script import Script
from unstuck.scripts.unconfirmed import UnconfirmedWrite

# With these symptoms, Playwright decides whether a wait passes.
_LEFT_TO_PLAYWRIGHT = (Symptom.UNMET, Symptom.NO_EFFECT, Symptom.BUSY, Symptom.WRITE_PENDING)


class FailureHandler:
    def __init__(self, interpreter: Interpreter, script: Script, answer: Callable[[Call], Awaitable[None]]) -> None:
        self._interpreter, self._world, self._script, self._answer = interpreter, interpreter.run.world, script, answer
        # What ends the run as failed, and whether the script has had an exception for it.
        self.failure: Stop | None = None
        self.has_told_script = False
        # The firewall has held a repeat of a write in doubt.
        self.held_repeat: Stop | None = None
        self._rejected: Progress | None = None
        self._latest: Progress | None = None
        self._unconfirmed: UnconfirmedWrite | None = None

    async def note_passed(self, progress: Progress) -> None:
        """A rejected write that the script never looked at stands, unless another line sends its form again."""
        if (
            progress.dispatch
            and progress.made.verdict.outcome is Outcome.UNKNOWN
            and not is_login(self._world, progress)
        ):
            # The script has seen the error, and may go on. That does not show that the write failed.
            await self._bar_repeats(progress)
        if self.held_repeat:
            return
        rejected, call = self._rejected, progress.step.call
        is_again = rejected and progress.wrote and call and call.repeats(rejected.step.call)
        is_corrected = rejected and is_again and rejected.made.before.url == progress.made.before.url
        if not rejected or (is_corrected and rejected.step.place != progress.step.place):
            self.failure, self._rejected, self.has_told_script = None, None, False

    def refuse_repeat(self, progress: Progress) -> None:
        self._latest = progress
        for write in self._script.unconfirmed:
            if write.is_repeated_by(self._world, progress):
                raise self._refusal(write, f"{progress.step} is not made again")

    @property
    def are_possible(self) -> bool:
        """Repeats of a write in doubt, for the firewall."""
        return any(each.requests for each in self._script.unconfirmed)

    def bars(self, request: Outgoing) -> bool:
        for write in self._script.unconfirmed:
            if write.is_resent_as(request, self._world, self._latest):
                self.failure = self.held_repeat = self._refusal(write, f"{request} is not sent again")
                self.has_told_script = False
                return True
        return False

    def _refusal(self, write: UnconfirmedWrite, what: str) -> Stop:
        if not self._world.ledger.in_doubt():
            # A rerun would repeat it too.
            step, path = write.progress.step, f"{write.progress.goal.path}.repeated"
            reason = f"{step} got no plain reply, and the script then tried it again"
            self._world.ledger.doubt(path, reason, str(step), write.progress.goal.number)
        return Stop("needs_human", f"{what}, as its write at {write.progress.step.place} is in doubt", final=True)

    def accept_unconfirmed(self) -> None:
        """Marks the unconfirmed write as done if the site accepted it, since the script got past its failed wait."""
        if not self._unconfirmed:
            return
        progress = self._unconfirmed.progress
        if progress.dispatch and progress.made.verdict.outcome is Outcome.PENDING:
            judge_writes(self._world, progress)
        if progress.dispatch and progress.dispatch.verdict.outcome is Outcome.ACCEPTED:
            self._world.ledger.done(progress.goal.path, str(progress.step), progress.goal.number)
            self._script.unconfirmed.remove(self._unconfirmed)
            self._unconfirmed = None

    async def track_if_in_doubt(self, progress: Progress) -> None:
        if any(entry.path == progress.goal.path for entry in self._world.ledger.in_doubt()):
            self.accept_unconfirmed()
            self._unconfirmed = await self._bar_repeats(progress)

    async def _bar_repeats(self, progress: Progress) -> UnconfirmedWrite:
        self._script.unconfirmed.append(write := UnconfirmedWrite.of(self._world, progress))
        await self.intercept_repeats()
        return write

    async def intercept_repeats(self) -> None:
        """Also for a write in doubt on another of the script's pages."""
        with contextlib.suppress(Error):
            if self._script.unconfirmed:
                await (firewall := self._world.session.firewall).issue(firewall.permit)

    async def give_up(
        self, progress: Progress, tracker: OutcomeTracker, stop: Stop, incident: Incident | None
    ) -> Call | None:
        """Recovery has given up. The script goes on as it would have, unless that could do harm."""
        await self.track_if_in_doubt(progress)
        self._interpreter.disown_writes()
        call, is_in_doubt = tracker.call, bool(self._unconfirmed and self._unconfirmed.progress is progress)
        has_failed_write = bool(progress.wrote and incident and incident.symptom not in _LEFT_TO_PLAYWRIGHT)
        incident = incident or (call.given_up[0] if call.given_up else None)
        call.given_up = (incident, stop.status)
        is_astray = (incident and incident.symptom == Symptom.ASTRAY) or (progress.trouble and progress.trouble.stale)
        if stop.final or (not incident and call is tracker.action):
            self.raise_in_script(call, stop, incident)
        elif isinstance(call, Wait):
            if has_failed_write and await call.has_come(None):
                self.raise_in_script(call, stop, incident)
                return None
            await self.deliver(call)
            if has_failed_write:
                self.failure, self.has_told_script = stop, True
        elif call is tracker.action:
            return await self._give_up_action(progress, call, stop, incident)
        elif (is_in_doubt or is_astray) and not isinstance(call, End):
            self.raise_in_script(call, stop, incident)
        else:
            if progress.wrote or is_astray or (incident and incident.symptom == Symptom.OBJECTION):
                self.failure, self.has_told_script, self._rejected = stop, False, progress
            # After an error page, a second recovery would find nothing new.
            call.given_up = call.given_up if incident and incident.symptom in WRONG_PAGE else None
            return call
        return None

    async def _give_up_action(
        self, progress: Progress, action: Action, stop: Stop, incident: Incident | None
    ) -> Call | None:
        was_made = progress.dispatch or progress.earlier
        if was_made and not (action.error or progress.wrote) and action.is_made:
            await self._answer(action)
        elif was_made or action.error or not action.may_act:
            self.raise_in_script(action, stop, incident)
        else:
            # On a page that recovery has loaded, the same words may be another record's, or the form may be empty.
            action.may_act = progress.view.doc == action.stuck_in
            return action
        return None

    def raise_in_script(self, call: Call, stop: Stop, incident: Incident | None) -> None:
        if isinstance(call, End):
            raise stop
        if isinstance(call, Wait):
            call.cancel()
        if not self._rejected:
            self.failure, self.has_told_script = (stop, True) if incident else (None, False)
        call.reply.set_exception(failures.stopped(call, self._world.redactor.clean(str(stop)), incident, stop.status))

    async def deliver(self, call: Call, error: Exception | None = None) -> None:
        """Gives the script Playwright's own result or error."""
        try:
            if error:
                raise error
            call.reply.set_result(await call.in_time_left())
        except Exception as own:  # noqa: BLE001 (the script gets it)
            call.reply.set_exception(failures.diagnosed(own, *call.given_up) if call.given_up else own)
        else:
            if isinstance(call, Wait) and not call.negative:
                self.accept_unconfirmed()
