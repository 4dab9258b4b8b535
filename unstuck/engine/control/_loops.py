"""How a loop that the page never ends is stopped."""

from __future__ import annotations

from unstuck.agent.trouble import Trouble
from unstuck.core.incident import Alarm, Signal, Stop
from unstuck.core.task import Step
from unstuck.core.trace import Symptom
from unstuck.engine.incidents import stop_for
from unstuck.engine.interpreter import Interpreter
from unstuck.engine.step_ids import Position


def limit_reached(measure: str) -> Alarm:
    return Alarm((Signal("deadline", 1, measure),))


async def endless(interpreter: Interpreter, step: Step, at: Position, alarm: Alarm, rounds: int) -> Stop:
    progress = interpreter.start(step, at)
    seen = f"after {rounds} rounds the page does not show {progress.step.condition or 'an end'}"
    return await stop_for(interpreter.run, progress, Trouble(Symptom.LOOP, seen), alarm)
