"""`if`: chooses steps by a condition."""

from __future__ import annotations

from unstuck.core.task import Step
from unstuck.engine.interpreter import ControlVerb, Interpreter
from unstuck.engine.step_ids import Position


async def _branch(interpreter: Interpreter, step: Step, at: Position) -> None:
    holds = bool((await interpreter.test(step, at)).value)
    await interpreter.block(step.steps if holds else step.otherwise, at.child(holds))


VERB = ControlVerb(_branch)
