"""Executes the operations of one `do` step, from a model or a skill, and checks the step's `expect`."""

from __future__ import annotations

import contextlib
import itertools
import time
from dataclasses import asdict, dataclass, replace
from typing import Any

from unstuck.agent.browser.session import Interrupted
from unstuck.agent.locate.naming import name_of
from unstuck.agent.progress import Progress
from unstuck.agent.verify.conditions import holds
from unstuck.core.digest import digest
from unstuck.core.element import Element
from unstuck.core.incident import Stop
from unstuck.core.language import lexicon
from unstuck.core.language.words import holds_whole
from unstuck.core.task import Step, Target
from unstuck.engine.interpreter import Interpreter
from unstuck.engine.open_ended import is_met, start_part
from unstuck.engine.step_ids import Position
from unstuck.llm.page_summary import PageSummary
from unstuck.llm.permissions import Permissions
from unstuck.llm.proposals import Operation, objection
from unstuck.recovery.escalation import facts_of
from unstuck.tasks.data import step_to_data
from unstuck.tasks.references import references
from unstuck.tasks.variables import expand

_PART_TIMEOUT = 8.0


@dataclass(frozen=True, slots=True)
class ExecutedStep:
    step: dict[str, Any]
    # See `Executor.data_fingerprint`. Empty if the step's text determines the choice.
    bound: str

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


class Executor:
    def __init__(self, interpreter: Interpreter, written: Step, at: Position) -> None:
        self._interpreter, self._at, self._numbers = interpreter, at, itertools.count()
        run = self.run = interpreter.run
        self.progress = interpreter.start(written, at, replace(written, condition=written.expect, expect=None))
        text = written.value or ""
        secrets = [
            each
            for each in references(text, written.place)
            if run.world.redactor.holds_secret(expand(f"${{{each}}}", run.names, written.place))
        ]
        # The model is given a secret's name, and never its value.
        self.instruction = expand(text, {**run.names, **{each: f"${{{each}}}" for each in secrets}}, written.place)
        self.permissions = Permissions(
            run.world.gate,
            self.instruction,
            self.progress.step.condition.text or "" if self.progress.step.condition else "",
            tuple(secrets),
        )
        self.executed: list[ExecutedStep] = []
        self.last_write: Progress | None = None
        self._initial_count, self._was_unmet = 0, False

    async def begin(self) -> None:
        """Counts the expected text that is on the page already, because that proves nothing."""
        assert self.progress.step.condition
        self.progress.note_view(await self.run.world.settled(self.run.world.policy.busy_patience))
        if await self._expectation_holds():
            self._initial_count = self.progress.view.text_count

    async def is_met(self, *, patiently: bool = False) -> bool:
        world = self.run.world
        deadline = time.monotonic() + (self.progress.step.timeout or world.policy.confirm_timeout)
        while True:
            with contextlib.suppress(Interrupted):
                is_new = self._was_unmet or bool(self._initial_count) or self.last_write is not None
                if (
                    is_met(self.progress, await self._expectation_holds(), self._initial_count, acted=True)
                    and is_new
                    and self.executed
                ):
                    return True
                if not patiently or self.progress.view.idle:
                    return False
            if time.monotonic() > deadline:
                return False
            await world.session.pause(0.2)

    async def _expectation_holds(self) -> bool:
        world, condition = self.run.world, self.progress.step.condition
        assert condition
        self.progress.note_view(await world.look(condition))
        shown = await holds(world, condition, self.progress.view)
        self._was_unmet |= not shown
        return shown

    def objection(self, operation: Operation, page: PageSummary) -> str | None:
        button = self._submitter(operation, page)
        return objection(self.permissions, Operation("click", button) if button else operation, page)

    def may_write(self, operation: Operation, page: PageSummary) -> bool:
        button = self._submitter(operation, page)
        return (
            self.permissions.may_write(button)
            if button
            else operation.verb in ("select", "check", "uncheck", "fill", "enter")
        )

    def _submitter(self, operation: Operation, page: PageSummary) -> Element | None:
        """The button that the operation presses. Enter in a field presses its form's first submit button."""
        element = operation.element
        if element and operation.verb == "enter" and "/form[" in element.xpath:
            form = element.xpath[: element.xpath.index("]", element.xpath.rindex("/form[")) + 1]
            return next((each for each in page.controls if each.submits and each.xpath.startswith(form)), None)
        return element if element and operation.verb == "click" and not element.is_toggle else None

    def data_fingerprint(self, operation: Operation, page: PageSummary) -> str:
        """A digest of the page, if the operation was chosen from its data and not from the step's text.

        "The oldest order" is another row tomorrow, so a skill may repeat such a choice only on the same data.
        """
        element, value = operation.element, operation.value if operation.verb in ("fill", "select") else ""
        by_data = element and (element.record or any(map(str.isdigit, element.name)) or not element.name)
        is_named = element and holds_whole(self.instruction, element.record or element.name)
        if (by_data and not is_named) or (value and not holds_whole(self.instruction, value)):
            return digest(f"{self.instruction} {page.view.content}", 12)
        return ""

    async def execute(self, operation: Operation, page: PageSummary) -> str:
        """Runs the operation as an ordinary step. Returns what went wrong, or raises Stop if the `do` must end."""
        own, element = self.progress.step, operation.element
        step, may_write = await self._as_step(operation), self.may_write(operation, page)
        button = self._submitter(operation, page)
        if button and may_write and not lexicon.says(button.name, "forward"):
            step = replace(step, dialog=own.dialog, confirm=own.confirm, repeatable=own.repeatable, resend=own.resend)
        part = self._start_part(step, element, may_write=may_write)
        if (problem := await self._run_part(part)) is not None:
            return problem
        if operation.verb == "fill":
            self.permissions.note_value(operation.value)
        # A request that typing sends is usually a search, so it does not count as the step's write.
        elif part.wrote and element:
            self.last_write = part
            self.permissions.note_write(button or element, by_enter=operation.verb == "enter")
        data = step_to_data(replace(step, timeout=None, confirm=None))
        self.executed.append(ExecutedStep(data, self.data_fingerprint(operation, page)))
        return ""

    def _start_part(self, step: Step, element: Element | None, *, may_write: bool = True) -> Progress:
        """Only here is a secret's name replaced by its value."""
        if step.value and step.value[2:-1] in self.permissions.secrets:
            step = replace(step, value=expand(step.value, self.run.names, step.place))
        path = f"{self._at.path}/{self.run.record.id}.{next(self._numbers)}"
        return start_part(self.progress, step, path, element, proposed=True, may_write=may_write)

    async def _run_part(self, part: Progress) -> str | None:
        """Returns what went wrong, if anything."""
        try:
            await self._interpreter.achieve(part)
        except Stop as stop:
            if stop.final or self.run.world.ledger.in_doubt():
                raise
            if part.held:
                return f"it would have sent {part.held}, which the step did not ask for"
            return facts_of(stop.incident) if stop.incident else stop.reason
        return None

    async def _as_step(self, operation: Operation) -> Step:
        verb, element, own = operation.verb, operation.element, self.progress.step
        if not element:
            return Step(verb, value="down" if verb == "scroll" else None, place=own.place)
        if element.is_toggle and verb == "click":
            verb = "uncheck" if element.checked and element.role != "radio" else "check"
        target = await name_of(self.run.world, element, "fill" if verb == "enter" else verb) or Target(
            xpath=element.xpath
        )
        value = "Enter" if verb == "enter" else operation.value if verb in ("fill", "select") else None
        return Step(
            "press" if verb == "enter" else verb, target, value, timeout=own.timeout or _PART_TIMEOUT, place=own.place
        )
