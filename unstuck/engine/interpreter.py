"""Walks a task, turning each step into goals."""

from __future__ import annotations

import contextlib
import json
import time
from collections.abc import Iterator
from dataclasses import replace

from unstuck.agent.actions import _tabs
from unstuck.agent.goal import Goal
from unstuck.agent.history import Arrival
from unstuck.core.incident import Stop
from unstuck.core.language import lexicon
from unstuck.core.ports import Question
from unstuck.core.task import Step, Task
from unstuck.core.templates import flatten
from unstuck.engine import loops, settings
from unstuck.engine.control.reach import reach
from unstuck.engine.late_writes import LateWrites
from unstuck.engine.resume import Resumption
from unstuck.engine.run import Run
from unstuck.engine.step_ids import Outline, Position, segments, wording
from unstuck.human.handover import achieve
from unstuck.llm.do_step import check_means, do
from unstuck.tasks.tables import items_of, write_output
from unstuck.tasks.variables import expand_step

_LOOK_AHEAD = 5


class Interpreter:
    def __init__(self, run: Run, task: Task) -> None:
        self.run, self._task, self._outline = run, task, Outline(task)
        self._late_writes, self._resumption = LateWrites(run), Resumption(run)
        run.before_remedy = self._late_writes.close
        # For each loop that is open, how long each extracted list was when its round began.
        self._rounds: list[dict[str, int]] = []
        self._soft_failures: list[str] = []

    async def carry_out(self) -> None:
        check_means(self.run, self._task)
        if self._task.start:
            start = Step("goto", value=self._task.start, place=self._task.place)
            await self.achieve(self.goal(start, Position("start", self._task.steps[:_LOOK_AHEAD])))
        await self.block(self._task.steps, Position())
        await self.finish()

    def disown_writes(self) -> None:
        """What is sent from now on is not the doing of the last step."""
        self.run.world.last = None
        self._late_writes.open()

    async def finish(self) -> None:
        await self._late_writes.check(final=True)
        if failures := self._soft_failures:
            raise Stop("failed", failures[0] + f"; and {len(failures) - 1} more" * (len(failures) > 1))

    async def block(self, steps: tuple[Step, ...], outer: Position) -> None:
        named = segments(map(wording, steps))
        self._resumption.check(outer.path, named)
        for index, segment in enumerate(named):
            upcoming = (*steps[index + 1 : index + 1 + _LOOK_AHEAD], *outer.upcoming)[:_LOOK_AHEAD]
            await self._step(steps[index], Position(f"{outer.path}/{segment}", upcoming, outer.in_loop))

    def goal(self, written: Step, at: Position, step: Step | None = None) -> Goal:
        """The goal of a written step, or of a `step` that is one part of it."""
        number, key = self._outline.of(written)
        row = {
            name: value
            for name, value in flatten(self.run.names).items()
            if not self.run.world.redactor.holds_secret(value)
        }
        expanded, whole = expand_step(step or written, self.run.names), None if step else written
        return Goal(expanded, at.path, number, key, row, at.in_loop, at.upcoming, written=whole)

    async def achieve(self, goal: Goal, *, listed: bool = True) -> bool:
        """False when the goal was skipped."""
        run = self.run
        if entry := await self._resumption.recall(goal):
            goal.view.content, goal.view.url = entry.data.get("content", ""), entry.data.get("url", "")
            goal.recalled = True
            self._list(goal, "resumed", listed=listed)
            return not entry.data.get("skipped")
        if await run.kept_login.stands_in_for(run, goal):
            self._list(goal, "skipped", listed=listed)
            return False
        await self._late_writes.check()
        if listed:
            run.record.add("began", step=goal.number, action=str(goal.step))
        goal.began, incidents, status = time.monotonic(), len(run.incidents), "failed"
        began = goal.began
        try:
            met = await achieve(run, goal)
            status = "skipped" if not met else "recovered" if len(run.incidents) > incidents else "passed"
        finally:
            self._list(goal, status, time.monotonic() - began, listed=listed or status in ("failed", "recovered"))
        if listed and met:
            run.timings.add(goal, time.monotonic() - began, troubled=len(run.incidents) > incidents)
        if goal.dispatch or len(run.incidents) > incidents:
            await self._late_writes.close(goal)
            self._late_writes.open()
        return met

    def _list(self, goal: Goal, status: str, seconds: float = 0.0, *, listed: bool) -> None:
        if listed:
            step = {
                "step": goal.number,
                "action": str(goal.step),
                "place": str(goal.step.place),
                "status": status,
                "seconds": round(seconds, 3),
            }
            self.run.steps += [step] if goal.number or status == "failed" else []
            self.run.record.add("step", **step)

    async def holds(self, step: Step, at: Position) -> Goal:
        """Reads the step's condition. The answer is the goal's value."""
        test = Step("test", condition=step.condition, timeout=step.timeout, frame=step.frame, place=step.place)
        goal = self.goal(step, replace(at, path=f"{at.path}/test"), test)
        await self.achieve(goal, listed=False)
        return goal

    @contextlib.contextmanager
    def round(self) -> Iterator[None]:
        """Within a round, a list's variable holds what that round extracted. After the loop it holds all."""
        self._rounds.append({name: len(value) for name, value in self.run.outputs.items() if isinstance(value, list)})
        try:
            yield
        finally:
            self._rounds.pop()
            self._show_lists()

    async def _step(self, step: Step, at: Position) -> None:
        try:
            match step.verb:
                case "for_each":
                    await self._for_each(step, at)
                case "repeat":
                    await loops.repeat(self, step, at)
                case "paginate":
                    await loops.paginate(self, step, at)
                case "if":
                    chosen = bool((await self.holds(step, at)).value)
                    await self.block(step.steps if chosen else step.otherwise, replace(at, path=f"{at.path}/{chosen}"))
                case "include":
                    await self.block(step.steps, at)
                case "ask":
                    await self._ask(step, at)
                case "reach":
                    await reach(self, step, at)
                case "do":
                    await do(self, step, at)
                    return
                case "extract":
                    await self._extract(step, at)
                case _ if step.verb in settings.VERBS:
                    await settings.apply(self.run, goal := self.goal(step, at))
                    self._list(goal, "passed", listed=True)
                case _:
                    await self.achieve(goal := self.goal(step, at))
                    if step.name:
                        self.run.names[step.name] = "" if goal.value is None else goal.value
                    if step.verb not in _tabs.VERBS:
                        return
            if step.expect:
                check = Step("expect", expect=step.expect, timeout=step.timeout, frame=step.frame, place=step.place)
                await self.achieve(self.goal(step, replace(at, path=f"{at.path}/expect"), check))
        except Stop as stop:
            if not (step.optional or step.soft) or self.run.world.ledger.in_doubt() or stop.final:
                raise
            self._soft_failures += [stop.reason] * step.soft

    async def _for_each(self, step: Step, at: Position) -> None:
        names, name = self.run.names, step.name or "item"
        items, outer = list(items_of(step, names, self._task.folder)), names.get(name)
        named = segments(json.dumps(item, sort_keys=True) for item in items)
        self._resumption.check(at.path, named)
        start = ""
        for done, (item, segment) in enumerate(zip(items, named, strict=True)):
            self.run.record.add("round", step=self._outline.of(step)[0], done=done, of=len(items))
            names[name], start = item, self._start_round(start)
            with self.round():
                await self.block(step.steps, at.round(segment))
        names.pop(name, None)
        if outer is not None:
            names[name] = outer

    def _start_round(self, last_start: str) -> str:
        """Where rounds begin. After a lost reply, the next one begins where the last one did."""
        history = self.run.world.history
        if history.checkpoint.lost and last_start:
            history.follow(Arrival("", last_start))
            self.run.tracker.give_up([history.checkpoint.fact])
        return last_start if history.checkpoint.posted or history.checkpoint.lost else history.checkpoint.url

    async def _ask(self, step: Step, at: Position) -> None:
        run, goal, name = self.run, self.goal(step, at), step.name or "answer"
        question = goal.step.value or ""
        private = lexicon.says(f"{question} {name}", "one_time", "password")
        earlier = run.world.ledger.earlier.get(at.path)
        answer = (
            earlier.data.get("value")
            if earlier and not private
            else await run.questions.ask(Question(question, "value", key=f"value {at.path}"))
        )
        if answer is None:
            raise Stop("needs_human", f"step {goal.number} at {step.place} asks: {question}")
        if answer.strip() == "abort":
            raise Stop("failed", f"the operator ended the run at step {goal.number}", final=True)
        if private:
            run.world.redactor.add(answer.strip())
        run.names[name] = answer.strip()
        run.world.ledger.done(at.path, str(goal.step), goal.number, value=None if private else answer)
        self._list(goal, "passed", listed=True)

    async def _extract(self, step: Step, at: Position) -> None:
        run, goal, name = self.run, self.goal(step, at, replace(step, expect=None)), step.name or ""
        if not await self.achieve(goal) or goal.value is None:
            # An earlier round's value must not stand in for this one's.
            run.names[name] = "" if step.shape == "from" else []
            return
        run.record.add("output", name=name, value=run.world.redactor.clean_output(goal.value))
        if isinstance(goal.value, list) and isinstance(run.outputs.get(name), list):
            run.outputs[name] += goal.value
        else:
            run.outputs[name] = goal.value
        run.names[name] = list(goal.value) if isinstance(goal.value, list) else goal.value
        self._show_lists()
        if goal.step.to:
            write_output(
                self._task.folder / goal.step.to, run.world.redactor.clean_output(run.outputs[name]), column=name
            )

    def _show_lists(self) -> None:
        for name, value in self.run.outputs.items():
            if isinstance(value, list) and isinstance(self.run.names.get(name), list):
                start = self._rounds[-1].get(name, 0) if self._rounds else 0
                if start < len(value):
                    self.run.names[name] = value[start:]
