"""Runs the lines of a shell, tells what each did, and keeps those that worked."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from textwrap import shorten

from unstuck.agent.browser.session import Interrupted, Unresponsive
from unstuck.agent.gestures import ManualAction
from unstuck.agent.history import Checkpoint
from unstuck.agent.progress import Progress
from unstuck.agent.verbs import ACTIONS, start, traits_of
from unstuck.agent.verify.held import WriteHeld
from unstuck.core.errors import TaskError
from unstuck.core.incident import Stop
from unstuck.core.task import Condition, Step, walk
from unstuck.core.templates import as_written
from unstuck.engine.interpreter import Interpreter
from unstuck.engine.replay import meet_preconditions
from unstuck.engine.run import Stuck
from unstuck.engine.step_ids import Position
from unstuck.engine.step_runner import run_step
from unstuck.human.offers import one_line
from unstuck.human.takeover import Takeover
from unstuck.shell.effects import LineEffect, PageState
from unstuck.shell.kept_lines import KeptLine, Secrets
from unstuck.tasks.data import step_from_data, step_to_data

_TIMEOUT = 20


class LineRunner:
    def __init__(self, interpreter: Interpreter, takeover: Takeover, anchor: Progress, secrets: Secrets) -> None:
        """`anchor` is the step at which the lines are typed."""
        self._interpreter, self._run, self._takeover, self._anchor = interpreter, interpreter.run, takeover, anchor
        self._secrets = secrets
        self.kept: list[KeptLine] = []
        self.proposal: Condition | None = None
        takeover.on_gesture = self._keep_gesture

    def say(self, *lines: str) -> None:
        self._run.record.add("shell", lines=list(lines))

    def _tell(self, pairs: Iterable[tuple[str, str]]) -> None:
        if lines := [f"         {label:10}{text}" for label, text in pairs]:
            self.say(*lines)

    async def run(self, step: Step) -> bool:
        """Whether it worked. Raises TaskError if nothing was done."""
        world = self._run.world
        self._secrets.look_up(step)
        before, checkpoint, self.proposal = await PageState.now(world), world.history.checkpoint.copy(), None
        with self._as_typed():
            taught, failure = await (self._act(step) if step.verb in ACTIONS else self._steer(step))
        effect = await LineEffect.since(world, before)
        self._tell(effect.lines())
        if failure:
            self._run.record.add("refused", text=failure)
            if not any(each["fate"] in ("done", "unknown") for each in effect.writes) or not taught:
                return False
            self.say("Its write was sent, so the line is kept. `undo` removes it.")
        await self._keep(step, taught, checkpoint, effect)
        return not failure

    @contextlib.contextmanager
    def _as_typed(self) -> Iterator[None]:
        """A line must work as it is written, so nothing recovers it, and nothing is learned from it."""
        run, options, debugger = self._run, self._run.options, self._interpreter.debugger
        run.options = replace(options, strict=True, without=options.without | {"cases"})
        self._interpreter.debugger = None
        try:
            yield
        finally:
            run.options, self._interpreter.debugger = options, debugger

    async def _act(self, step: Step) -> tuple[Progress | None, str]:
        interpreter, status, failure = self._interpreter, "passed", ""
        taught = await self._takeover.start_typed(step, _TIMEOUT, number=self._number)
        try:
            await self._takeover.run_typed(step, taught, may_drop_expect=True)
            interpreter.keep_value(taught, done=True)
        except WriteHeld:
            status = "held"
        except Stuck as stuck:
            status, failure = "failed", stuck.incident.seen
        await self._run.step_log.draw_unless_drawn(taught)
        interpreter.report(taught, status, taught.age)
        if step.name and status == "passed":
            self._tell(_reading(step.name, taught.value))
        return taught, failure

    async def _steer(self, step: Step) -> tuple[Progress | None, str]:
        if any(each.key or each.verb == "ask" for each in walk((step,))):
            raise TaskError("the shell takes no `key` and no `ask`", "Save the task, and add it to the file.")
        self._interpreter.outline.add(step, self._number, is_remembered=False)
        try:
            await self._interpreter.block((step,), Position(self._takeover.next_path(), item=self._anchor.goal.item))
        except WriteHeld:
            pass
        except Stop as stop:
            return None, stop.reason
        self._tell(
            each
            for inner in walk((step,))
            if inner.shape
            for each in _reading(inner.name or "", self._run.outputs.get(inner.name or ""))
        )
        return None, ""

    @property
    def _number(self) -> int:
        """At the end of a task, lines are numbered on from its last step."""
        return self._anchor.goal.number + len(self.kept) * (self._anchor.goal.written is None)

    async def _keep(self, step: Step, taught: Progress | None, checkpoint: Checkpoint, effect: LineEffect) -> None:
        if step.verb == "expect" and step.expect and self.attach(step.expect):
            return
        if taught and step.expect and not taught.step.expect:
            self.say(f"The page does not show {step.expect}. The action was made, so it is kept without its `expect`.")
            step = replace(step, expect=None)
        element = taught.element if taught else None
        is_held = any(each["fate"] == "held" for each in effect.writes)
        wrote = bool(taught and taught.wrote)
        self.kept.append(KeptLine(self._secrets.hide(step, element), element, checkpoint, wrote, effect))
        if traits_of(step.verb).triggers and not step.expect and not is_held and not step.name:
            entered = [*(line.step.value or "" for line in self.kept), *self._anchor.goal.row.values()]
            self.proposal = await effect.proposal(self._run.world, entered)
        if self.proposal:
            data = as_written(step_to_data(Step("expect", expect=self.proposal)), {})
            self.proposal = step_from_data(data).expect
            self._tell([("proposed", f"{one_line(data)}   (type `expect` to take it)")])

    def attach(self, condition: Condition) -> bool:
        """Makes a condition that holds the last action's own `expect`, if that action brought it about."""
        last = self.kept[-1] if self.kept else None
        if not last or last.step.expect or not traits_of(last.step.verb).triggers:
            return False
        if last.effect and not last.effect.has_brought_about(condition):
            self.say("That was so before the last action too, so it is kept as a step of its own.")
            return False
        last.step, self.proposal = replace(last.step, expect=condition), None
        self.say(f"Kept: {one_line(step_to_data(last.step))}")
        return True

    def _keep_gesture(self, manual: ManualAction, wrote: bool) -> None:
        if not manual.step:
            self.say("No step can repeat that, so it is not kept.")
            return
        self.kept.append(line := KeptLine(self._secrets.hide(manual.step, manual.element), manual.element, None, wrote))
        self.proposal = None
        self.say(f"Kept: {one_line(step_to_data(line.step))}")

    async def undo(self) -> None:
        if not self.kept:
            raise TaskError("there is no line to undo")
        run, line, self.proposal = self._run, self.kept.pop(), None
        self.say(f"Removed: {one_line(step_to_data(line.step))}")
        traits = traits_of(line.step.verb)
        if line.wrote:
            self.say("What it sent has reached the site, and cannot be undone from here. The page stays as it is.")
        elif traits.reads:
            run.outputs.pop(line.step.name or "", None)
        elif not (line.checkpoint and line.checkpoint.url):
            self.say("The page stays as it is.")
        else:
            await self._put_page_back(line.checkpoint)

    async def _put_page_back(self, checkpoint: Checkpoint) -> None:
        """It is loaded again, and the earlier lines are redone on it behind the firewall."""
        run = self._run
        run.world.history.return_to(checkpoint)
        run.tracker.give_up([run.world.history.checkpoint.fact])
        self._takeover.coverage.forget_unwritten()
        try:
            with self._as_typed():
                await meet_preconditions(run, start(replace(self._anchor.goal, step=Step("wait"))), run_step)
        except (Stuck, Interrupted, Unresponsive) as error:
            self.say(f"The page could not be put back: {error}.")
        else:
            self.say("The page is back as it was before that line.")


def _reading(name: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, list):
        yield "read", f"{name}: {len(value)} rows"
    for each in value[:3] if isinstance(value, list) else [value]:
        yield (
            "" if isinstance(value, list) else "read",
            shorten(json.dumps(each, ensure_ascii=False), 200, placeholder=" …"),
        )
