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
from unstuck.agent.verify.held import SentByHand
from unstuck.core.incident import Incident, Stop, Trial
from unstuck.core.ports import Question
from unstuck.core.safety.manual_writes import TAUGHT
from unstuck.core.safety.write_states import WriteEvent
from unstuck.core.shared_operator import ProblemKey, SharedAnswer
from unstuck.core.trace import Symptom
from unstuck.engine.bookkeeping import record_failure, record_step
from unstuck.engine.by_hand import record_done_by_hand
from unstuck.engine.diagnosis import site_of
from unstuck.engine.incidents import close_incident
from unstuck.engine.run import Run
from unstuck.engine.step_runner import run_step
from unstuck.human.lessons import keep_lesson
from unstuck.human.questions import QuestionRouter
from unstuck.human.suggestions import suggest_steps
from unstuck.human.takeover import Takeover
from unstuck.metacog.explain import trial_words
from unstuck.recovery import escalation
from unstuck.recovery.cases import Problem
from unstuck.runs.answers import HAND_BACK


class Resolution(Enum):
    DONE = auto()
    SKIP = auto()
    RETRY = auto()


async def says_done(questions: QuestionRouter, question: Question, reason: str) -> bool:
    """For a question that takes `done` or `retry`. Raises Stop for any other outcome."""
    if (answer := await questions.ask(question)) is None:
        raise Stop("needs_human", reason)
    if (word := answer.strip().lower()) == "abort":
        raise Stop("failed", f"the operator ended the run at {reason}", final=True)
    return word != "retry"


class Handover:
    def __init__(self, run: Run, questions: QuestionRouter, progress: Progress, incident: Incident | None) -> None:
        self._run, self._questions, self._progress = run, questions, progress
        # The incident that led to the handover, unless it was a pause. A retry that fails has one of its own.
        self._first_incident = incident
        self.takeover = Takeover(run, progress)
        self._scene = Scene(run.world, progress, progress.trouble or Trouble(Symptom.MISSING, ""))
        self._site = site_of(run.world, progress)
        self._was_asked = self._went_further = False

    @property
    def progress(self) -> Progress:
        return self._progress

    async def consult(self, incident: Incident) -> Resolution:
        """Decides what becomes of the step. Raises Stop if nobody can be asked, or the operator aborts."""
        run, progress, reason = self._run, self._progress, escalation.reason_for(incident)
        in_doubt = record_failure(run.world, progress, reason)
        if progress.step.optional and not run.world.ledger.in_doubt():
            progress.drop_dispatch()
            return Resolution.SKIP
        self._stop_unless_may_ask(incident, reason, in_doubt=in_doubt)
        await self._questions.acquire_operator()
        if not (in_doubt or progress.dispatch) and (resolution := await self._reuse_shared_answer(incident, reason)):
            return resolution
        try:
            return await self._ask_until_resolved(incident, reason, in_doubt=in_doubt)
        finally:
            self.takeover.stop_gestures()

    async def retry(self) -> bool:
        try:
            if not (done := await run_step(self._run, self._progress)):
                record_step(self._run, self._progress, skipped=True)
        except SentByHand:
            # As a lesson, the person's steps would send the write a second time.
            self.takeover.reusable = False
            self.conclude(instead=False)
            raise
        self.conclude(instead=False)
        return done

    def record(self, resolution: Resolution) -> None:
        """For a step that is done or skipped without another attempt."""
        if self._went_further:
            wrote = self.takeover.sent_write
            record_done_by_hand(self._run, self._progress, wrote=wrote, is_lost=bool(self._progress.view.error))
        else:
            record_step(self._run, self._progress, skipped=resolution is Resolution.SKIP)

    def conclude(self, *, instead: bool) -> None:
        """Closes the incident and keeps a lesson. With `instead`, the operator's steps replaced the stuck one."""
        run, incident, steps = self._run, self._first_incident, self.takeover.steps
        if not incident:
            return
        incident.tried.append(Trial("ask_operator", True, f"ask a person: {'; '.join(map(str, steps))}".rstrip(": ")))
        incident.resolved = True
        close_incident(run, self._progress, incident)
        if self.takeover.reusable:
            problem = Problem(self._site, self._progress.goal.key, incident.symptom, incident.cause)
            keep_lesson(run, self._progress, problem, steps, self.takeover.row, instead=instead)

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

    async def _reuse_shared_answer(self, incident: Incident, reason: str) -> Resolution | None:
        """In a batch, applies the answer that another job got for the same problem."""
        shared, progress = self._run.options.shared_operator, self._progress
        if not shared or self._was_asked:
            return None
        match shared.earlier(self._problem_key, str(progress.step), progress.began):
            case "helped":
                self._questions.release_operator()
                return self.prepare_retry(incident, in_doubt=False)
            case "skip":
                return await self.finish(done=False, in_doubt=False)
            case "abort":
                raise Stop("failed", f"the operator ended another job at {reason}", final=True)
            case "unanswered":
                raise Stop("needs_human", reason)
        return None

    async def _ask_until_resolved(self, incident: Incident, reason: str, *, in_doubt: bool) -> Resolution:
        takeover = self.takeover
        question = await self._question(incident, reason, in_doubt=in_doubt)
        was_met_before = await self._expectation_holds()
        while (answer := await self._questions.ask(question, takeover)) is not None:
            word = answer.strip().lower()
            self._share_answer(word)
            if word == "abort":
                raise Stop("failed", f"the operator ended the run at {reason}", final=True)
            await takeover.hand_back()
            if word not in ("retry", "skip", "done", HAND_BACK) and not await self._run_answer(answer):
                continue
            if await self.take_stock(in_doubt=in_doubt):
                return Resolution.DONE
            if word in ("skip", "done"):
                return await self.finish(done=word == "done" or takeover.acted, in_doubt=in_doubt)
            if not in_doubt and (doubt := await self._question_on_manual_write()):
                in_doubt, question = True, doubt
            elif await self._is_done(was_met_before=was_met_before):
                return await self.finish(done=True, in_doubt=in_doubt)
            elif await self._should_retry(word, in_doubt=in_doubt):
                return self.prepare_retry(incident, in_doubt=in_doubt)
        self._share("unanswered")
        raise Stop("needs_human", reason)

    async def take_stock(self, *, in_doubt: bool) -> bool:
        """Settles the person's own writes. True if they have done later steps too, which the run will pass over."""
        takeover, coverage = self.takeover, self.takeover.coverage
        is_settled = await self._settle_own_doubts()
        if coverage.reached < 1 or in_doubt:
            return False
        doubts = await coverage.doubts(is_settled=is_settled)
        if doubts and not coverage.writes and await takeover.finds_stuck_target():
            coverage.start_over()
            return False
        question = escalation.covered_question(self._progress.goal.path, coverage.words, doubts)
        if doubts and not await says_done(self._questions, question, f"a person may have done {coverage.words}"):
            takeover.go_back()
            return False
        self._run.record.add("note", text=f"You have done {coverage.words}. The run goes on after them.")
        with contextlib.suppress(Interrupted, Unresponsive):
            self._progress.note_view(await self._run.world.look())
        takeover.reusable, self._went_further = False, True
        await self.finish(done=True, in_doubt=False)
        coverage.accept()
        return True

    async def has_done_stuck_step(self) -> bool:
        """For a person who has used the step's own control, and then said to go on."""
        takeover, path = self.takeover, self._progress.goal.path
        if question := await self._question_on_manual_write():
            return await says_done(self._questions, question, takeover.doubt)
        if not (objection := await takeover.coverage.objection()) or not takeover.sent_write:
            return not objection
        steps = f"step {self._progress.goal.number}, {self._progress.step}"
        return await says_done(self._questions, escalation.covered_question(path, steps, [objection]), objection)

    async def _settle_own_doubts(self) -> bool:
        """True if the person has said of a write of theirs that it took effect."""
        ledger, own, is_settled = self._run.world.ledger, f"{self._progress.goal.path}.", False
        for entry in [each for each in ledger.in_doubt() if each.path.startswith(own) and TAUGHT in each.path]:
            if await says_done(self._questions, escalation.doubt_question(entry.path, str(entry), entry), str(entry)):
                ledger.done(entry.path, entry.action, entry.step, arrival={"wrote": True})
                is_settled = True
                continue
            ledger.settle(entry.path, WriteEvent.DISPROVE)
            ledger.manual.drop(entry.path)
            if entry.path in self.takeover.coverage.writes:
                self.takeover.go_back()
        return is_settled

    async def _question(self, incident: Incident, reason: str, *, in_doubt: bool) -> Question:
        tried, path = list(dict.fromkeys(trial_words(trial) for trial in incident.tried)), self._progress.goal.path
        if in_doubt:
            return escalation.doubt_question(path, reason, self._run.world.ledger.unsettled(path), tried)
        return escalation.stuck_question(path, reason, tried, await suggest_steps(self._scene))

    async def _run_answer(self, answer: str) -> bool:
        """Runs the step in the answer. False if it failed, or if more answers are waiting."""
        if await self.takeover.run_answer(answer):
            return not await self._questions.has_more()
        await self._settle_own_doubts()
        return False

    async def _question_on_manual_write(self) -> Question | None:
        """For when the operator sent the step's write, and neither its response nor the page shows the outcome."""
        progress, takeover = self._progress, self.takeover
        if not takeover.doubt or await self._expectation_holds():
            return None
        path, reason = progress.goal.path, f"{progress.step} was done by hand, and {takeover.doubt}"
        return escalation.doubt_question(path, reason, self._run.world.ledger.unsettled(path))

    async def _is_done(self, *, was_met_before: bool) -> bool:
        takeover, coverage = self.takeover, self.takeover.coverage
        if not was_met_before and await self._expectation_holds():
            return True
        if self._progress.step.expect or takeover.doubt:
            return False
        if takeover.sent_write:
            return not await coverage.objection()
        return (coverage.reached == 0 or coverage.has_set_stuck_value) and not await takeover.finds_stuck_target()

    async def _should_retry(self, word: str, *, in_doubt: bool) -> bool:
        """If not, tells the operator why the question is asked again."""
        record = self._run.record
        if word == "retry":
            return True
        if self.takeover.sent_write:
            objection = await self.takeover.coverage.objection() or "it is not clear what became of the write"
            record.add("note", text=f"{objection[0].upper()}{objection[1:]}. Answer skip if the step is done.")
            return False
        if in_doubt:
            return False
        if await self._is_unblocked(handed_back=word == HAND_BACK):
            return True
        record.add("note", text="The step is still blocked. Give another step, or answer retry or skip.")
        return False

    async def finish(self, *, done: bool, in_doubt: bool) -> Resolution:
        await self.takeover.adopt()
        self.takeover.coverage.release_writes(of_stuck_step=True)
        self.conclude(instead=True)
        if not in_doubt:
            self._progress.drop_dispatch()
        return Resolution.DONE if done else Resolution.SKIP

    def prepare_retry(self, incident: Incident | None, *, in_doubt: bool) -> Resolution:
        world, progress, takeover = self._run.world, self._progress, self.takeover
        progress.start_over()
        if takeover.sent_write:
            world.ledger.settle(progress.goal.path, WriteEvent.DISPROVE)
            if progress.view.doc and takeover.doubt:
                self._run.tracker.give_up([world.history.checkpoint.fact])
        takeover.coverage.release_writes(of_stuck_step=True)
        takeover.coverage.start_over()
        takeover.sent_write, takeover.doubt = False, ""
        if progress.dispatch and incident:
            self._authorize_retry(incident, in_doubt=in_doubt)
        return Resolution.RETRY

    def _authorize_retry(self, incident: Incident, *, in_doubt: bool) -> None:
        world, progress, dispatch = self._run.world, self._progress, self._progress.made
        # The operator's answer, or the site's own refusal, shows that the action did not take effect.
        progress.note_disproved(in_doubt or incident.symptom != Symptom.UNMET or not dispatch.wrote, by_person=True)
        progress.forget_retries()
        if not authorize_retry(world, progress):
            return
        if self.takeover.acted:
            # What the operator entered may differ from what was first sent.
            progress.forget_retries()
        elif progress.view.doc != dispatch.before.doc:
            self._run.tracker.give_up([world.history.checkpoint.fact])

    @property
    def _problem_key(self) -> ProblemKey:
        return self._site, self._progress.goal.key, self._first_incident.symptom if self._first_incident else ""

    def _share_answer(self, word: str) -> None:
        """A skip after the operator has acted counts as help, so other jobs retry."""
        self._share(word if word == "abort" or (word == "skip" and not self.takeover.acted) else "helped")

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
