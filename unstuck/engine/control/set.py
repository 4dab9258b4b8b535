"""`set`: gives a variable a value."""

from __future__ import annotations

from unstuck.core.task import Step
from unstuck.engine.interpreter import ControlVerb, Interpreter
from unstuck.engine.step_ids import Position


async def _set(interpreter: Interpreter, step: Step, at: Position) -> None:
    progress = interpreter.start(step, at)
    interpreter.run.names[step.name or ""] = progress.step.value or ""
    interpreter.report(progress)


VERB = ControlVerb(_set)
