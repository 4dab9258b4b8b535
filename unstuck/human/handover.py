"""Hands a stuck step to the operator, and verifies the result on the page."""

from __future__ import annotations

import contextlib
from enum import Enum, auto

from unstuck.agent.browser.session import Interrupted, Unresponsive
from unstuck.agent.progress import Progress
from unstuck.agent.scene import Scene
from unstuck.agent.tactics.remedy import authorize_retry
from unstuck.agent.trouble import Trouble
from unstuck.agent.verify.conditions import holds_now
from unstuck.core.incident import Incident, Stop, Trial
from unstuck.core.ports import Question
from unstuck.core.safety.write_states import WriteEvent
from unstuck.core.shared_operator import ProblemKey, SharedAnswer
from unstuck.core.trace import Symptom
from unstuck.engine.bookkeeping import record_failure, record_step
from unstuck.engine.diagnosis import site_of
from unstuck.engine.incidents import close_incident
from unstuck.engine.run import Run, Stuck
from unstuck.engine.step_runner import run_step
from unstuck.human.lessons import keep_lesson
from unstuck.human.questions import QuestionRouter
from unstuck.human.suggestions import suggest_steps
from unstuck.human.takeover import Takeover
from unstuck.metacog.explain import trial_words
from unstuck.recovery import escalation
from unstuck.recovery.cases import Problem

HAND_BACK = "hand back"


class _Resolution(Enum):
    DONE = auto()
    SKIP = auto()
    RETRY = auto()


class OperatorEscalation:
    """Implements the engine's `Escalation` by asking the run's operator, if it has one."""

    def __init__(self, questions: QuestionRouter) -> None:
        self._questions = questions

    async def resolve(self, run: Run, progress: Progress, incident: Incident) -> bool:
        handover = _Handover(run, self._questions, progress, incident)
        try:
            while (resolution := await handover.consult(incident)) is _Resolution.RETRY:
                try:
                    return await handover.retry()
                except Stuck as stuck:
                    incident = stuck.incident
            record_step(run, progress, skipped=resolution is _Resolution.SKIP)
            return resolution is _Resolution.DONE
        finally:
            self._questions.release_operator()

    async def delegate(self, run: Run, progress: Progress, incident: Incident) -> None:
        handover = _Handover(run, self._questions, progress, incident)
        try:
            while await handover.consult(incident) is _Resolution.RETRY:
                with contextlib.suppress(Stuck):
                    await run_step(run, progress)
                    handover.conclude(instead=False)
                    return
        finally:
            self._questions.release_operator()


class _Handover:
    def __init__(self, run: Run, questions: QuestionRouter, progress: Progress, incident: Incident) -> None:
        self._run, self._questions, self._progress = run, questions, progress
        # The incident that led to the handover. A retry that fails has one of its own.
        self._first_incident = incident
        self._takeover = Takeover(run, progress)
        self._scene = Scene(run.world, progress, progress.trouble or Trouble(Symptom.MISSING, ""))
        self._site = site_of(run.world, progress)
        self._was_asked = False

    async def consult(self, incident: Incident) -> _Resolution:
        """Decides what becomes of the step. Raises Stop if nobody can be asked, or the operator aborts."""
        run, progress, reason = self._run, self._progress, escalation.reason_for(incident)
        in_doubt = record_failure(run.world, progress, reason)
        if progress.step.optional and not run.world.ledger.in_doubt():
            progress.drop_dispatch()
            return _Resolution.SKIP
        self._stop_unless_may_ask(incident, reason, in_doubt=in_doubt)
        await self._questions.acquire_operator()
        if not (in_doubt or progress.dispatch) and (resolution := self._reuse_shared_answer(incident, reason)):
            return resolution
        return await self._ask_until_resolved(incident, reason, in_doubt=in_doubt)

    async def retry(self) -> bool:
        if not (done := await run_step(self._run, self._progress)):
            record_step(self._run, self._progress, skipped=True)
        self.conclude(instead=False)
        return done

    def conclude(self, *, instead: bool) -> None:
        """Closes the incident and keeps a lesson. With `instead`, the operator's steps replaced the stuck one."""
        run, incident, steps = self._run, self._first_incident, self._takeover.steps
        incident.tried.append(Trial("ask_operator", True, f"ask a person: {'; '.join(map(str, steps))}".rstrip(": ")))
        incident.resolved = True
        close_incident(run, self._progress, incident)
        if self._takeover.reusable:
            problem = Problem(self._site, self._progress.goal.key, incident.symptom, incident.cause)
            keep_lesson(run, self._progress, problem, steps, self._takeover.row, instead=instead)

    def _stop_unless_may_ask(self, incident: Incident, reason: str, *, in_doubt: bool) -> None:
        options, progress = self._run.options, self._progress
        # A failed proposal goes back to the model, and a script's failed probe goes back to the script.
        goes_to_caller = (progress.goal.is_proposed and not in_doubt) or (
            progress.caller and not progress.caller.permits("ask_operator")
        )
        status = escalation.status_for(incident, in_doubt=bool(self._run.world.ledger.in_doubt()))
        if (
            options.strict
            or not self._questions.is_staffed
            or goes_to_caller
            or (options.in_fleet and status == "failed")
        ):
            raise Stop("failed" if options.strict and not in_doubt else status, reason, incident=incident)

    def _reuse_shared_answer(self, incident: Incident, reason: str) -> _Resolution | None:
        """In a batch, applies the answer that another job got for the same problem."""
        shared, progress = self._run.options.shared_operator, self._progress
        if not shared or self._was_asked:
            return None
        match shared.earlier(self._problem_key, str(progress.step), progress.began):
            case "helped":
                self._questions.release_operator()
                return self._prepare_retry(incident, in_doubt=False)
            case "skip":
                return self._finish(done=False, in_doubt=False)
            case "abort":
                raise Stop("failed", f"the operator ended another job at {reason}", final=True)
            case "unanswered":
                raise Stop("needs_human", reason)
        return None

    async def _ask_until_resolved(self, incident: Incident, reason: str, *, in_doubt: bool) -> _Resolution:
        takeover = self._takeover
        question = await self._question(incident, reason, in_doubt=in_doubt)
        was_met_before = await self._expectation_holds()
        while (answer := await self._questions.ask(question, takeover.gesture)) is not None:
            word = answer.strip().lower()
            self._share_answer(word)
            if word == "abort":
                raise Stop("failed", f"the operator ended the run at {reason}", final=True)
            await takeover.hand_back()
            if word == "skip" or (word == "done" and in_doubt):
                return self._finish(done=word == "done" or takeover.acted, in_doubt=in_doubt)
            if word not in ("retry", HAND_BACK) and not await self._run_answer(answer):
                continue
            if not in_doubt and (doubt := await self._question_on_manual_write()):
                in_doubt, question = True, doubt
            elif await self._is_done(was_met_before=was_met_before):
                return self._finish(done=True, in_doubt=in_doubt)
            elif await self._should_retry(word, in_doubt=in_doubt):
                return self._prepare_retry(incident, in_doubt=in_doubt)
        self._share("unanswered")
        raise Stop("needs_human", reason)

    async def _question(self, incident: Incident, reason: str, *, in_doubt: bool) -> Question:
        tried, path = list(dict.fromkeys(trial_words(trial) for trial in incident.tried)), self._progress.goal.path
        if in_doubt:
            return escalation.doubt_question(path, reason, tried)
        return escalation.stuck_question(path, reason, tried, await suggest_steps(self._scene))

    async def _run_answer(self, answer: str) -> bool:
        """Runs the step in the answer. False if it failed, or if more answers are waiting."""
        return await self._takeover.run_answer(answer) and not await self._questions.has_more()

    async def _question_on_manual_write(self) -> Question | None:
        """For when the operator sent the step's write, and neither its response nor the page shows the outcome."""
        progress, takeover = self._progress, self._takeover
        if not takeover.doubt or await self._expectation_holds():
            return None
        return escalation.doubt_question(progress.goal.path, f"{progress.step} was done by hand, and {takeover.doubt}")

    async def _is_done(self, *, was_met_before: bool) -> bool:
        if not was_met_before and await self._expectation_holds():
            return True
        # Without an `expect`, the step's own write is all there is to check.
        return self._takeover.sent_write and not self._takeover.doubt and not self._progress.step.expect

    async def _should_retry(self, word: str, *, in_doubt: bool) -> bool:
        """If not, tells the operator why the question is asked again."""
        record, expect = self._run.record, self._progress.step.expect
        if word == "retry":
            return True
        if self._takeover.sent_write:
            record.add("note", text=f"The page does not show {expect}. Answer skip if the step is done.")
            return False
        if in_doubt:
            return False
        if await self._is_unblocked(handed_back=word == HAND_BACK):
            return True
        record.add("note", text="The step is still blocked. Give another step, or answer retry or skip.")
        return False

    def _finish(self, *, done: bool, in_doubt: bool) -> _Resolution:
        self.conclude(instead=True)
        if not in_doubt:
            self._progress.drop_dispatch()
        return _Resolution.DONE if done else _Resolution.SKIP

    def _prepare_retry(self, incident: Incident, *, in_doubt: bool) -> _Resolution:
        world, progress, takeover = self._run.world, self._progress, self._takeover
        progress.start_over()
        if takeover.sent_write:
            world.ledger.settle(progress.goal.path, WriteEvent.DISPROVE)
            if progress.view.doc and takeover.doubt:
                self._run.tracker.give_up([world.history.checkpoint.fact])
        takeover.sent_write, takeover.doubt = False, ""
        if progress.dispatch:
            self._authorize_retry(incident, in_doubt=in_doubt)
        return _Resolution.RETRY

    def _authorize_retry(self, incident: Incident, *, in_doubt: bool) -> None:
        world, progress, dispatch = self._run.world, self._progress, self._progress.made
        # The operator's answer, or the site's own refusal, shows that the action did not take effect.
        progress.note_disproved(in_doubt or incident.symptom != Symptom.UNMET or not dispatch.wrote, by_person=True)
        progress.forget_retries()
        if not authorize_retry(world, progress):
            return
        if self._takeover.acted:
            # What the operator entered may differ from what was first sent.
            progress.forget_retries()
        elif progress.view.doc != dispatch.before.doc:
            self._run.tracker.give_up([world.history.checkpoint.fact])

    @property
    def _problem_key(self) -> ProblemKey:
        return self._site, self._progress.goal.key, self._first_incident.symptom

    def _share_answer(self, word: str) -> None:
        """A skip after the operator has acted counts as help, so other jobs retry."""
        self._share(word if word == "abort" or (word == "skip" and not self._takeover.acted) else "helped")

    def _share(self, word: str) -> None:
        self._was_asked = True
        if shared := self._run.options.shared_operator:
            shared.outcomes[self._problem_key] = SharedAnswer(word, str(self._progress.step))

    async def _expectation_holds(self) -> bool:
        with contextlib.suppress(Interrupted, Unresponsive):
            return await holds_now(self._run.world, self._progress.step.expect)
        return False

    async def _is_unblocked(self, *, handed_back: bool) -> bool:
        """An action that the site refused is retried only after the operator's last answer."""
        finished = handed_back or self._questions.is_finished
        with contextlib.suppress(Interrupted, Unresponsive):
            return finished or (not self._progress.dispatch and await self._scene.clears())
        return False
