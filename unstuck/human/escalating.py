"""Where the engine sends a step that it cannot finish by itself."""

from __future__ import annotations

import contextlib

from unstuck.agent import permits
from unstuck.agent.progress import Progress
from unstuck.agent.verify.held import SentByHand
from unstuck.core.incident import Incident
from unstuck.core.safety.ledger import Entry
from unstuck.core.safety.write_states import WriteState
from unstuck.engine.run import Run, Stuck
from unstuck.engine.step_runner import run_step
from unstuck.human.handover import Handover, Resolution, says_done
from unstuck.human.questions import QuestionRouter
from unstuck.recovery import escalation


class OperatorEscalation:
    """Implements the engine's `Escalation` by asking the run's operator, if it has one."""

    def __init__(self, questions: QuestionRouter) -> None:
        self._questions = questions

    async def resolve(self, run: Run, progress: Progress, incident: Incident) -> bool:
        handover = Handover(run, self._questions, progress, incident)
        try:
            while (resolution := await self._consult(handover, incident)) is Resolution.RETRY:
                try:
                    return await handover.retry()
                except Stuck as stuck:
                    incident = stuck.incident
            handover.record(resolution)
            return resolution is Resolution.DONE
        finally:
            self._questions.release_operator()

    async def _consult(self, handover: Handover, incident: Incident) -> Resolution:
        return await handover.consult(incident)

    async def is_done_by_hand(self, run: Run, progress: Progress, sent: SentByHand) -> bool:
        goal, values = progress.goal, permits.entered_values(run.world, progress)
        own = Entry(goal.path, str(progress.step), WriteState.IDLE, goal.number, {"item": goal.item, "values": values})
        question = escalation.twin_question(own, str(sent.request))
        return await says_done(self._questions, question, question.text.rpartition(". ")[0])

    async def delegate(self, run: Run, progress: Progress, incident: Incident) -> None:
        handover = Handover(run, self._questions, progress, incident)
        try:
            while await handover.consult(incident) is Resolution.RETRY:
                with contextlib.suppress(Stuck):
                    await run_step(run, progress)
                    handover.conclude(instead=False)
                    return
        finally:
            self._questions.release_operator()
