"""`for_each`: runs steps for each item of a list or row of a file."""

from __future__ import annotations

from dataclasses import replace

from unstuck.agent.history import Arrival
from unstuck.agent.verify.held import WriteHeld
from unstuck.core.task import Step
from unstuck.engine.interpreter import ControlVerb, Interpreter
from unstuck.engine.run import Run
from unstuck.engine.step_ids import Position, digest, row_segments
from unstuck.tasks.tables import items_of


async def _for_each(interpreter: Interpreter, step: Step, at: Position) -> None:
    run, name = interpreter.run, step.name or "item"
    items, outer = list(items_of(step, run.names, interpreter.task.folder, run.warn)), run.names.get(name)
    named, key = row_segments(items), interpreter.key_of(step)
    if not at.in_loop:
        run.loops[key] = at.path, named
    interpreter.resumption.check(at.path, named)
    start, was_held = "", False
    for done, (item, segment) in enumerate(zip(items, named, strict=True)):
        if (digest(key), segment) in run.rows_done:
            continue
        run.record.add("round", step=interpreter.number_of(step), done=done, of=len(items))
        run.names[name], start = item, _start_of_round(run, start)
        try:
            with interpreter.round():
                await interpreter.block(step.steps, replace(at.round(segment), item=item))
        except WriteHeld:
            was_held = True
            interpreter.disown_writes()
            _return_to(run, start)
    run.names.pop(name, None)
    if outer is not None:
        run.names[name] = outer
    if was_held:
        raise WriteHeld


def _start_of_round(run: Run, last_start: str) -> str:
    """The address at which rounds begin. After a lost reply, the next one begins where the last one did."""
    history = run.world.history
    if history.checkpoint.lost and last_start:
        _return_to(run, last_start)
    return last_start if history.checkpoint.posted or history.checkpoint.lost else history.checkpoint.url


def _return_to(run: Run, url: str) -> None:
    if url:
        run.world.history.follow(Arrival("", url))
        run.tracker.give_up([run.world.history.checkpoint.fact])


VERB = ControlVerb(_for_each)
