"""Walks a task: a verb that acts on the page goes to the step runner, and any other to its file in `control/`."""

from __future__ import annotations

import contextlib
import sys
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol

from unstuck.agent.goal import Goal
from unstuck.agent.progress import Progress
from unstuck.agent.verbs import start, traits_of
from unstuck.agent.verify.held import WriteHeld
from unstuck.core.incident import Stop
from unstuck.core.redaction import MASK
from unstuck.core.task import Step, Task
from unstuck.core.templates import flatten
from unstuck.engine.by_hand import record_done_by_hand
from unstuck.engine.late_writes import LateWrites
from unstuck.engine.put_off import PutOffWrites
from unstuck.engine.replay import meet_preconditions
from unstuck.engine.resume import Resumption
from unstuck.engine.run import Run, Stuck
from unstuck.engine.step_ids import Outline, Position, segments, untyped, wording
from unstuck.engine.step_runner import achieve, run_step
from unstuck.tasks.tables import write_output
from unstuck.tasks.variables import expand_step

LOOK_AHEAD = 5
# How far past a stuck step a person may be seen to have gone.
_MOST_BY_HAND = 40


@dataclass(frozen=True, slots=True)
class ControlVerb:
    """A verb that steers the run, and makes no action on the page itself."""

    run: Callable[[Interpreter, Step, Position], Awaitable[None]]
    # Its `expect` is checked afterwards, as a step of its own.
    expects_afterwards: bool = True


class StepHooks(Protocol):
    """A debugger's."""

    def edited(self, steps: tuple[Step, ...]) -> tuple[Step, ...]:
        """A list of steps, with the changes that were written to the task's file during this run."""

    async def step(self, step: Step, at: Position) -> None:
        """Stands in for `Interpreter.step`."""

    async def at_end(self) -> None: ...


class Interpreter:
    def __init__(self, run: Run, task: Task, control_verbs: Mapping[str, ControlVerb]) -> None:
        self.run, self.task, self.outline, self._control_verbs = run, task, Outline(task), control_verbs
        self.resumption, self._late_writes = Resumption(run), LateWrites(run)
        self._put_off = PutOffWrites(run.world, run.warn)
        run.before_remedy = self._before_remedy
        # For each open loop, how long each extracted list was when its current round began.
        self._rounds: list[dict[str, int]] = []
        # For each item under way, what has been extracted within it.
        self._item_outputs: list[dict[str, Any]] = []
        self.soft_failures: list[str] = []
        self.last_failed: Progress | None = None
        self.debugger: StepHooks | None = None

    async def run_task(self) -> None:
        await self.run_steps()
        await self.finish()

    async def run_steps(self, root: str = "") -> None:
        task = self.task
        if task.start:
            first, path = Step("goto", value=task.start, place=task.place), f"{root}/start" if root else "start"
            goal = self.goal(first, Position(path, task.steps[:LOOK_AHEAD]))
            await self.achieve(start(replace(goal, is_from_person=bool(self.debugger))))
        await self.block(task.steps, Position(root))
        if self.debugger:
            await self.debugger.at_end()

    async def block(self, steps: tuple[Step, ...], outer: Position) -> None:
        steps = self.debugger.edited(steps) if self.debugger else steps
        named = segments(map(wording, steps))
        self.resumption.check(outer.path, named)
        placed = [(step, f"{outer.path}/{segment}") for step, segment in zip(steps, named, strict=True)]
        for index, (step, path) in enumerate(placed, 1):
            upcoming = (*steps[index : index + LOOK_AHEAD], *outer.upcoming)[:LOOK_AHEAD]
            at = replace(outer, path=path, upcoming=upcoming, rest=placed[index : index + _MOST_BY_HAND])
            try:
                await (self.debugger.step(step, at) if self.debugger else self.step(step, at))
            except Stop as stop:
                if not (step.optional or step.soft) or self.run.world.ledger.in_doubt() or stop.final:
                    raise
                self.soft_failures += [stop.reason] * step.soft

    async def finish(self) -> None:
        await self.await_put_off(None)
        if failures := self.soft_failures:
            raise Stop("failed", failures[0] + f"; and {len(failures) - 1} more" * (len(failures) > 1))

    async def step(self, step: Step, at: Position) -> None:
        control, traits = self._control_verbs.get(step.verb), traits_of(step.verb)
        if control:
            await control.run(self, step, at)
        else:
            progress = self.start(step, at, replace(step, expect=None) if traits.expects_afterwards else None)
            self.keep_value(progress, done=await self.achieve(progress))
        if step.expect and (control or traits).expects_afterwards:
            check = Step("expect", expect=step.expect, timeout=step.timeout, frame=step.frame, place=step.place)
            await self.achieve(self.start(step, at.child("expect"), check))

    def goal(self, written: Step, at: Position, part: Step | None = None) -> Goal:
        """The goal of a written step, or of a `part` of it."""
        number, key = self.outline.of(written)
        redactor = self.run.world.redactor
        row = {name: value for name, value in flatten(self.run.names).items() if not redactor.holds_secret(value)}
        step = expand_step(part or written, self.run.names)
        item = self.run.options.item if at.item is None else at.item
        goal = Goal(
            step, at.path, number, key, row, at.in_loop, at.upcoming, at.until, item, listing=at.listing, rest=at.rest
        )
        return goal if part else replace(goal, written=written)

    def start(self, written: Step, at: Position, part: Step | None = None) -> Progress:
        return start(self.goal(written, at, part))

    def number_of(self, written: Step) -> int:
        return self.outline.of(written)[0]

    def key_of(self, written: Step) -> str:
        return self.outline.of(written)[1]

    async def achieve(self, progress: Progress, *, listed: bool = True) -> bool:
        """False when the step was skipped. One that is not `listed` shows in the result only if it had trouble."""
        run = self.run
        if entry := await self.resumption.recall(progress):
            self.report(progress, "resumed", listed=listed)
            self._warn(progress, entry.data.get("warnings", ()))
            return not entry.data.get("skipped")
        if progress.goal.path in run.done_by_hand:
            record_done_by_hand(run, progress, wrote=run.done_by_hand[progress.goal.path])
            del run.done_by_hand[progress.goal.path]
            self.report(progress, "by_hand", listed=listed)
            return True
        if await self._is_done_by_kept_login(progress):
            self.report(progress, "skipped", listed=listed)
            return False
        await self.await_put_off(progress)
        incidents = len(run.incidents)
        done = await self._timed(progress, listed=listed)
        if progress.dispatch or len(run.incidents) > incidents:
            await self._late_writes.close(progress)
            self._late_writes.open()
        if progress.dispatch:
            self._put_off.note(progress)
        self._warn(progress, progress.warnings)
        return done

    async def _is_done_by_kept_login(self, progress: Progress) -> bool:
        run = self.run
        if not run.kept_login.has_next(run.world, progress):
            return False
        # A resumed run has yet to open the page that shows whether it is signed in.
        with contextlib.suppress(Stuck):
            await meet_preconditions(run, progress, run_step)
        return await run.kept_login.stands_in_for(run.world, run.names, progress)

    async def await_put_off(self, following: Progress | None) -> None:
        """With None, the run or an item is about to end."""
        await self._late_writes.check(has_waited=await self._put_off.before_step(following))

    async def _before_remedy(self, stuck: Progress) -> None:
        await self._put_off.before_recovery(stuck)
        await self._late_writes.close(stuck)

    def _warn(self, progress: Progress, warnings: Iterable[str]) -> None:
        for warning in warnings:
            self.run.warn(f"step {progress.goal.number}, {progress.step}: {warning}")

    async def _timed(self, progress: Progress, *, listed: bool) -> bool:
        run = self.run
        if listed:
            run.record.add("began", step=progress.goal.number, action=untyped(progress.step), verb=progress.step.verb)
        progress.restart_clock()
        began, incidents, status = progress.began, len(run.incidents), "failed"
        try:
            done = await achieve(run, progress)
            status = "skipped" if not done else "recovered" if len(run.incidents) > incidents else "passed"
        except WriteHeld:
            status = "held"
            raise
        except Stop:
            await run.step_log.draw_unless_drawn(progress)
            raise
        else:
            if listed:
                await run.step_log.draw_unless_drawn(progress)
        finally:
            self.last_failed = progress if status == "failed" else None
            await run.world.lift_restrictions()
            seconds = time.monotonic() - began
            self.report(progress, status, seconds, listed=listed or status in ("failed", "recovered"))
        if listed and done:
            run.timings.add(progress, seconds, troubled=status == "recovered")
            run.night.add(progress, seconds, run.incidents[incidents:])
        return done

    def report(self, progress: Progress, status: str = "passed", seconds: float = 0.0, *, listed: bool = True) -> None:
        """Adds the step to the result and the record."""
        if not listed:
            return
        step, number = progress.step, progress.goal.number
        row = {
            "step": number,
            # The rounds of a loop repeat these.
            "action": sys.intern(str(step)),
            "place": sys.intern(str(step.place)),
            "status": status,
            "seconds": round(seconds, 3),
        }
        self.run.steps += [row] if number or status == "failed" else []
        details = self.run.step_log.details(progress, is_failed=status == "failed")
        self.run.record.add("step", **row, verb=step.verb, **details)

    async def test(self, step: Step, at: Position) -> Progress:
        """Reads the step's condition. The answer is the returned `value`."""
        test = Step("test", condition=step.condition, timeout=step.timeout, frame=step.frame, place=step.place)
        progress = self.start(step, at.child("test"), test)
        await self.achieve(progress, listed=False)
        return progress

    def disown_writes(self) -> None:
        """What is sent from now on was not caused by the last step."""
        self.run.world.last = None
        self._late_writes.open()

    @contextlib.contextmanager
    def round(self) -> Iterator[None]:
        """Within a round, a list's variable holds what that round extracted. After the loop it holds all."""
        self._rounds.append({name: len(value) for name, value in self.run.outputs.items() if isinstance(value, list)})
        try:
            yield
        finally:
            self._rounds.pop()
            self._show_lists()

    @contextlib.contextmanager
    def collecting(self, outputs: dict[str, Any]) -> Iterator[None]:
        """What is extracted meanwhile is added to `outputs` too."""
        self._item_outputs.append(outputs)
        try:
            yield
        finally:
            self._item_outputs.pop()

    def restore_outputs(self, outputs: Mapping[str, Any]) -> None:
        """Those of an item that an earlier run did."""
        for name, value in outputs.items():
            self._output(name, value, None)

    def keep_value(self, progress: Progress, *, done: bool) -> None:
        step, value = progress.step, progress.value
        if not step.name:
            return
        if not progress.traits.outputs:
            self.run.names[step.name] = "" if value is None else value
        elif done and value is not None:
            self._output(step.name, value, step.to)
        else:
            # An earlier round's value must not stand in for this one's.
            self.run.names[step.name] = "" if step.shape == "from" else []

    def _output(self, name: str, value: object, file: str | None) -> None:
        run, clean = self.run, self.run.world.redactor.clean_output
        run.record.add("output", name=name, value=value)
        if clean(value) != value:
            run.warn(f"`{name}` holds a secret, which is replaced by {MASK} in the result and in files")
        for outputs in (run.outputs, *self._item_outputs):
            if isinstance(value, list) and isinstance(outputs.get(name), list):
                outputs[name] += value
            else:
                outputs[name] = list(value) if isinstance(value, list) else value
        run.names[name] = list(value) if isinstance(value, list) else value
        self._show_lists()
        if file:
            write_output(self.task.folder / file, clean(run.outputs[name]), column=name)

    def _show_lists(self) -> None:
        for name, value in self.run.outputs.items():
            if isinstance(value, list) and isinstance(self.run.names.get(name), list):
                first = self._rounds[-1].get(name, 0) if self._rounds else 0
                if first < len(value):
                    self.run.names[name] = value[first:]
