"""Pauses a run before a step, at a failure or at its end, and goes on as the person at the shell says."""

from __future__ import annotations

import contextlib
from dataclasses import replace

from unstuck.agent.goal import Goal
from unstuck.agent.progress import Progress
from unstuck.agent.verbs import start
from unstuck.agent.verify.held import WriteHeld
from unstuck.core.incident import Incident, Stop
from unstuck.core.safety.write_states import WriteState
from unstuck.core.task import Step, walk
from unstuck.engine.bookkeeping import record_failure
from unstuck.engine.interpreter import Interpreter
from unstuck.engine.replay import meet_preconditions
from unstuck.engine.run import Stuck
from unstuck.engine.step_ids import Position, untyped
from unstuck.engine.step_runner import run_step
from unstuck.human.escalating import OperatorEscalation
from unstuck.human.handover import Handover, Resolution
from unstuck.human.questions import QuestionRouter
from unstuck.human.takeover import Takeover, only_expect_failed
from unstuck.options import Pauses
from unstuck.recovery import escalation
from unstuck.shell.kept_lines import KeptLine, Secrets
from unstuck.shell.session import Shell
from unstuck.shell.write_back import TaskFiles

_TO_SEND = "To send it and go on, give --no-dry-run."


class ShellClosed(Stop):
    pass


class Debugger(OperatorEscalation):
    def __init__(self, interpreter: Interpreter, questions: QuestionRouter, pauses: Pauses) -> None:
        super().__init__(questions)
        self._interpreter, self._run, self._pauses = interpreter, interpreter.run, pauses
        self._files, self._secrets = TaskFiles(interpreter.task), Secrets(self._run, interpreter.task)
        # A step in a loop is paused at in its first round.
        self._stops, self._is_stepping = set(pauses.before), False

    def edited(self, steps: tuple[Step, ...]) -> tuple[Step, ...]:
        return self._files.edited(steps)

    async def step(self, step: Step, at: Position) -> None:
        run, number = self._run, self._interpreter.number_of(step)
        earlier = run.world.ledger.earlier.get(at.path)
        is_done = at.path in run.done_by_hand or (earlier and earlier.status is WriteState.DONE)
        if (number in self._stops or self._is_stepping) and not is_done:
            self._stops.discard(number)
            if await self._pause(step, at, f"Paused before step {number}, {untyped(step)}."):
                return
        try:
            await self._interpreter.step(step, at)
        except WriteHeld:
            if step.steps or not self._pauses.is_rehearsal:
                raise
            held = f"step {number}, {untyped(step)}, whose write was held"
            if not await self._pause(step, at, f"Paused at {held}.", f"This is the page at {held}. {_TO_SEND}"):
                raise

    async def _pause(self, step: Step, at: Position, where: str, shortfall: str = "") -> bool:
        """True when the step is not to be run."""
        run, progress = self._run, self._interpreter.start(step, at)
        self._interpreter.resumption.lose_place()
        with contextlib.suppress(Stuck):
            await meet_preconditions(run, progress, run_step)
        await self._interpreter.await_put_off(progress)
        handover = Handover(run, self._questions, progress, None)
        word = await self._talk(self._shell(handover.takeover, progress), where, progress, shortfall)
        if (resolution := await self._resolve(handover, word, None)) is Resolution.RETRY:
            return False
        handover.record(resolution)
        self._interpreter.report(progress, "by_hand" if resolution is Resolution.DONE else "skipped")
        return True

    async def _consult(self, handover: Handover, incident: Incident) -> Resolution:
        run, progress = self._run, handover.progress
        if (
            not (self._pauses.on_failure and self._interpreter.debugger and progress.goal.written)
            or progress.step.optional
        ):
            return await handover.consult(incident)
        reason, was_made = escalation.reason_for(incident), only_expect_failed(progress)
        in_doubt = record_failure(run.world, progress, reason)
        shell = self._shell(handover.takeover, progress)
        if was_made:
            shell.lines.kept.append(
                KeptLine(
                    replace(progress.goal.written, expect=None), progress.element, None, in_doubt, is_tasks_own=True
                )
            )
            reason += ". Its action was made: give the right `expect: WORDS`, and then `replace`"
        word = await self._talk(shell, f"Paused at {reason}.", progress, f"This is the page at {reason}.")
        if was_made and word == "replace" and shell.has_checked_step:
            return await handover.finish(done=True, in_doubt=True)
        if in_doubt:
            return await handover.consult(incident)
        return await self._resolve(handover, word, incident)

    async def _resolve(self, handover: Handover, word: str, incident: Incident | None) -> Resolution:
        takeover = handover.takeover
        # The lines are in the file now, or were for this once.
        takeover.reusable = False
        await takeover.hand_back()
        if await handover.take_stock(in_doubt=False):
            return Resolution.DONE
        if takeover.coverage.reached == 0 and (word not in ("skip", "replace") or takeover.doubt):
            if await handover.has_done_stuck_step():
                return await handover.finish(done=True, in_doubt=False)
        elif word in ("skip", "replace"):
            return await handover.finish(done=takeover.acted, in_doubt=False)
        return handover.prepare_retry(incident, in_doubt=False)

    async def at_end(self) -> None:
        if not self._pauses.is_rehearsal:
            return
        task = self._interpreter.task
        goal = Goal(Step("say"), "/end", sum(1 for _ in walk(task.steps)) + 1, is_from_person=True)
        progress, where = start(goal), "At the end of the task." if task.steps else "Type a step, or `help`."
        with contextlib.suppress(ShellClosed):
            missed = f"This is the page at the task's end, since it did not come to step {min(self._stops, default=0)}."
            shell = self._shell(Takeover(self._run, progress), progress)
            await self._talk(shell, where, progress, missed * bool(self._stops))

    def _shell(self, takeover: Takeover, anchor: Progress) -> Shell:
        return Shell(self._interpreter, self._questions, takeover, anchor, self._files, self._secrets)

    async def _talk(self, shell: Shell, where: str, progress: Progress, shortfall: str = "") -> str:
        """`shortfall` says why the run has paused short of where it was asked to."""
        self._is_stepping, visit = False, self._pauses.visit
        self._run.record.add("paused", step=progress.goal.number, text=where)
        if visit:
            await visit(self._run.world, shortfall)
        word = "quit" if visit else await shell.talk(where)
        if word == "quit":
            raise ShellClosed("failed", f"the shell was closed at step {progress.goal.number}", final=True)
        self._run.record.add("unpaused")
        self._is_stepping = word == "next"
        if word == "replace" and shell.has_held_step:
            raise WriteHeld
        return word
