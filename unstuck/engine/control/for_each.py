"""`for_each`: runs steps for each item of a list or row of a file."""

from __future__ import annotations

import json

from unstuck.agent.history import Arrival
from unstuck.core.task import Step
from unstuck.engine.interpreter import ControlVerb, Interpreter
from unstuck.engine.run import Run
from unstuck.engine.step_ids import Position, segments
from unstuck.tasks.tables import items_of


async def _for_each(interpreter: Interpreter, step: Step, at: Position) -> None:
    run, name = interpreter.run, step.name or "item"
    items, outer = list(items_of(step, run.names, interpreter.task.folder)), run.names.get(name)
    named = segments(json.dumps(item, sort_keys=True) for item in items)
    interpreter.resumption.check(at.path, named)
    start = ""
    for done, (item, segment) in enumerate(zip(items, named, strict=True)):
        run.record.add("round", step=interpreter.number_of(step), done=done, of=len(items))
        run.names[name], start = item, _start_of_round(run, start)
        with interpreter.round():
            await interpreter.block(step.steps, at.round(segment))
    run.names.pop(name, None)
    if outer is not None:
        run.names[name] = outer


def _start_of_round(run: Run, last_start: str) -> str:
    """The address at which rounds begin. After a lost reply, the next one begins where the last one did."""
    history = run.world.history
    if history.checkpoint.lost and last_start:
        history.follow(Arrival("", last_start))
        run.tracker.give_up([history.checkpoint.fact])
    return last_start if history.checkpoint.posted or history.checkpoint.lost else history.checkpoint.url


VERB = ControlVerb(_for_each)
