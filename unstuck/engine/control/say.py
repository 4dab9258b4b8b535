"""`say`: puts a note in the run's record."""

from __future__ import annotations

from unstuck.core.task import Step
from unstuck.engine.interpreter import ControlVerb, Interpreter
from unstuck.engine.step_ids import Position


async def _say(interpreter: Interpreter, step: Step, at: Position) -> None:
    progress = interpreter.start(step, at)
    interpreter.run.record.add("note", text=progress.step.value or "")
    interpreter.report(progress)


VERB = ControlVerb(_say)
