"""`include`: runs the steps of another file, which the loader has read."""

from __future__ import annotations

from unstuck.core.task import Step
from unstuck.engine.interpreter import ControlVerb, Interpreter
from unstuck.engine.step_ids import Position


async def _include(interpreter: Interpreter, step: Step, at: Position) -> None:
    await interpreter.block(step.steps, at)


VERB = ControlVerb(_include)
