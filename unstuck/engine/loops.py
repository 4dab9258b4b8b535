"""`repeat` and `paginate`: loops that the page itself ends."""

from __future__ import annotations

import contextlib
import itertools
import time
from dataclasses import replace
from typing import TYPE_CHECKING

from unstuck.agent.browser.session import Interrupted, Unresponsive
from unstuck.agent.goal import Goal, Trouble
from unstuck.agent.locate.substitutes import find_substitute, leads_to_next_page
from unstuck.core.incident import Alarm, Signal, Stop
from unstuck.core.task import Step, walk
from unstuck.core.trace import Event, Symptom
from unstuck.engine.incidents import stop_for
from unstuck.engine.step_ids import Position
from unstuck.metacog.monitor import LoopMonitor

if TYPE_CHECKING:
    from unstuck.engine.interpreter import Interpreter


async def repeat(interpreter: Interpreter, step: Step, at: Position) -> None:
    world = interpreter.run.world
    monitor, before = LoopMonitor(world.policy), None
    waits = any(each.verb == "wait" for each in walk(step.steps))
    started = time.monotonic()
    for number in range(step.times) if step.times is not None else itertools.count():
        began, mark = time.monotonic(), world.session.network.count
        with interpreter.round():
            await interpreter.block(step.steps, at.round(number))
        if not step.condition:
            continue
        test = await interpreter.holds(step, at.round(number))
        if test.value:
            return
        if test.recalled:
            continue
        sent = world.session.network.since(mark)
        wrote, asked = any(each.kind == "write" for each in sent), waits or any(each.kind == "read" for each in sent)
        now, spent = test.view.state, time.monotonic() - began
        event = Event(
            test.number,
            "repeat",
            str(step.condition),
            before or replace(now, digest=""),
            now,
            spent,
            wrote=wrote,
            asked=asked,
        )
        alarm, before = monitor.observe(event), now
        # A step's own `timeout` or `times` says how long polling may go on.
        if alarm and asked and not wrote and (step.times or step.timeout):
            alarm = None
        if step.timeout and time.monotonic() - started > step.timeout:
            alarm = Alarm((Signal("deadline", 1, "the step's time is up"),))
        if alarm:
            raise await _goes_nowhere(interpreter, step, at, alarm, number + 1)
    if step.condition:
        alarm = Alarm((Signal("deadline", 1, "its rounds are used up"),))
        raise await _goes_nowhere(interpreter, step, at, alarm, step.times or 0)


async def _goes_nowhere(interpreter: Interpreter, step: Step, at: Position, alarm: Alarm, rounds: int) -> Stop:
    goal = interpreter.goal(step, at)
    seen = f"after {rounds} rounds the page does not show {goal.step.condition or 'an end'}"
    return await stop_for(interpreter.run, goal, Trouble(Symptom.LOOP, seen), alarm)


async def paginate(interpreter: Interpreter, step: Step, at: Position) -> None:
    pages = _Pages()
    for number in range(interpreter.run.world.policy.loop_rounds):
        here = at.round(number)
        part = replace(step, steps=(), expect=None, optional=False)
        if not number:
            arrival = interpreter.goal(step, replace(here, path=f"{here.path}/first"), replace(part, verb="peek"))
            await interpreter.achieve(arrival, listed=False)
            pages.note(arrival)
        with interpreter.round():
            await interpreter.block(step.steps, here)
        # The look for the way on is patient, as a wrong "last page" would pass off half a list as the whole.
        peek = interpreter.goal(step, Position(f"{here.path}/peek", at.upcoming), replace(part, verb="peek"))
        await interpreter.achieve(peek, listed=False)
        pages.note(peek)
        click = interpreter.goal(
            step, replace(here, path=f"{here.path}/next", upcoming=step.steps[:5]), replace(part, verb="click")
        )
        click.may_be_inert = True
        if not peek.value and not await _was_renamed(interpreter, click, peek, first=not number):
            return
        await interpreter.achieve(click)
        after = interpreter.goal(step, Position(f"{here.path}/after", at.upcoming), replace(part, verb="peek"))
        await interpreter.achieve(after, listed=False)
        if not pages.is_new(after, peek):
            return
        pages.note(after)
    alarm = Alarm((Signal("deadline", 1, "the policy allows no more rounds"),))
    raise await _goes_nowhere(interpreter, step, at, alarm, number + 1)


async def _was_renamed(interpreter: Interpreter, click: Goal, peek: Goal, *, first: bool) -> bool:
    world = interpreter.run.world
    if peek.recalled:
        return click.path in world.ledger.earlier
    assert click.step.target
    with contextlib.suppress(Interrupted, Unresponsive):
        click.view = peek.view
        if not any(await world.find(click.step.target, "click")):
            found = (await find_substitute(world, click)).element
            return bool(found and found.enabled and (leads_to_next_page(found) or (first and found.href)))
    return False


class _Pages:
    """The pages met so far. One is met again by its text, or by its address where addresses tell pages apart."""

    def __init__(self) -> None:
        self._contents: set[str] = set()
        self._urls: set[str] = set()

    def note(self, look: Goal) -> None:
        self._contents.add(look.view.content)
        self._urls.add(look.view.url)

    def is_new(self, look: Goal, last: Goal) -> bool:
        returned = look.view.url != last.view.url and look.view.url in self._urls
        return look.view.content not in self._contents and not returned
