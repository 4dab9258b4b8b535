"""`repeat`: runs steps a number of times, or until a condition holds."""

from __future__ import annotations

import itertools
import time
from dataclasses import replace

from unstuck.agent.progress import Progress
from unstuck.agent.verbs import traits_of
from unstuck.agent.world import World
from unstuck.core.incident import Alarm
from unstuck.core.task import Step, walk
from unstuck.core.trace import Event, State
from unstuck.engine.control._loops import endless, limit_reached
from unstuck.engine.interpreter import ControlVerb, Interpreter
from unstuck.engine.step_ids import Position
from unstuck.metacog.monitor import LoopMonitor


async def _repeat(interpreter: Interpreter, step: Step, at: Position) -> None:
    rounds = _Rounds(interpreter.run.world, step)
    at = replace(at, until=(step.condition and step.condition.text) or "")
    for number in range(step.times) if step.times is not None else itertools.count():
        rounds.begin()
        with interpreter.round():
            await interpreter.block(step.steps, at.round(number))
        if not step.condition:
            continue
        test = await interpreter.test(step, at.round(number))
        if test.value:
            return
        if not test.recalled and (alarm := rounds.end(test)):
            raise await endless(interpreter, step, at, alarm, number + 1)
    if step.condition:
        raise await endless(interpreter, step, at, limit_reached("its rounds are used up"), step.times or 0)


class _Rounds:
    """Shows each round to the loop monitor, as one event."""

    def __init__(self, world: World, step: Step) -> None:
        self._network, self._step, self._monitor = world.session.network, step, LoopMonitor(world.policy)
        self._waits = any(traits_of(each.verb).pauses for each in walk(step.steps))
        self._started = self._began = time.monotonic()
        self._mark = 0
        self._before: State | None = None

    def begin(self) -> None:
        self._began, self._mark = time.monotonic(), self._network.count

    def end(self, test: Progress) -> Alarm | None:
        step, now, kinds = self._step, test.view.state, {each.kind for each in self._network.since(self._mark)}
        wrote, asked = "write" in kinds, self._waits or "read" in kinds
        before, self._before = self._before or replace(now, digest=""), now
        seconds = time.monotonic() - self._began
        event = Event(test.goal.number, "repeat", str(step.condition), before, now, seconds, wrote=wrote, asked=asked)
        alarm = self._monitor.observe(event)
        if step.timeout and time.monotonic() - self._started > step.timeout:
            return limit_reached("the step's time is up")
        # A step's own `timeout` or `times` says how long polling may go on.
        return None if asked and not wrote and (step.times or step.timeout) else alarm


VERB = ControlVerb(_repeat)
