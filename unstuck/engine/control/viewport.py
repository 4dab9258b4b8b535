"""`viewport`: sets the size of the page."""

from __future__ import annotations

from unstuck.core.task import Step
from unstuck.engine.interpreter import ControlVerb, Interpreter
from unstuck.engine.step_ids import Position


async def _resize(interpreter: Interpreter, step: Step, at: Position) -> None:
    progress, session = interpreter.start(step, at), interpreter.run.world.session
    width, height = map(int, (progress.step.value or "").split("x"))
    session.viewport = {"width": width, "height": height}
    await session.bounded(session.page.set_viewport_size(session.viewport))
    interpreter.report(progress)


VERB = ControlVerb(_resize)
