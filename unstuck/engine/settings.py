"""Steps that act on the run and not on the page. A resumed run takes them again."""

from __future__ import annotations

from unstuck.agent.goal import Goal
from unstuck.core.incident import Stop
from unstuck.engine.run import Run

VERBS = ("set", "say", "stop", "viewport", "network")


async def apply(run: Run, goal: Goal) -> None:
    step, session, value = goal.step, run.world.session, goal.step.value or ""
    match step.verb:
        case "set":
            run.names[step.name or ""] = value
        case "say":
            run.record.add("note", text=value)
        case "stop":
            raise Stop("failed", f"step {goal.number} at {step.place}: {value}", final=True)
        case "viewport":
            width, height = map(int, value.split("x"))
            session.viewport = {"width": width, "height": height}
            await session.bounded(session.page.set_viewport_size(session.viewport))
        case "network":
            given = {name: float(number) for name, number in step.using}
            limits = {f"{way}Throughput": given.get(way, -1) for way in ("download", "upload")}
            devtools = await session.bounded(session.context.new_cdp_session(session.page))
            await session.bounded(devtools.send("Network.enable"))
            conditions = {"offline": False, "latency": given.get("latency", 0), **limits}
            await session.bounded(devtools.send("Network.emulateNetworkConditions", conditions))
