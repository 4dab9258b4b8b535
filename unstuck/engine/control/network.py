"""`network`: throttles the tab's network."""

from __future__ import annotations

from unstuck.core.task import Step
from unstuck.engine.interpreter import ControlVerb, Interpreter
from unstuck.engine.step_ids import Position


async def _throttle(interpreter: Interpreter, step: Step, at: Position) -> None:
    progress, session = interpreter.start(step, at), interpreter.run.world.session
    given = {name: float(number) for name, number in progress.step.using}
    limits = {f"{way}Throughput": given.get(way, -1) for way in ("download", "upload")}
    devtools = await session.bounded(session.context.new_cdp_session(session.page))
    await session.bounded(devtools.send("Network.enable"))
    conditions = {"offline": False, "latency": given.get("latency", 0), **limits}
    await session.bounded(devtools.send("Network.emulateNetworkConditions", conditions))
    interpreter.report(progress)


VERB = ControlVerb(_throttle)
