"""`stop`: ends the run as failed."""

from __future__ import annotations

from unstuck.core.incident import Stop
from unstuck.core.task import Step
from unstuck.engine.interpreter import ControlVerb, Interpreter
from unstuck.engine.step_ids import Position


async def _stop(interpreter: Interpreter, step: Step, at: Position) -> None:
    goal = interpreter.goal(step, at)
    raise Stop("failed", f"step {goal.number} at {step.place}: {goal.step.value or ''}", final=True)


VERB = ControlVerb(_stop)
