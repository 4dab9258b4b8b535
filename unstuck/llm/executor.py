"""The operations made for one `do` step, whether a model or a skill gave them, and whether its expectation is met."""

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
from unstuck.core.element import Element
from unstuck.core.incident import Stop
from unstuck.core.language import lexicon
from unstuck.core.language.words import holds_whole
from unstuck.core.task import Step, Target
from unstuck.engine.interpreter import Interpreter
from unstuck.engine.open_ended import is_met, start_part
from unstuck.engine.step_ids import Position, digest
from unstuck.llm.page_summary import PageSummary
from unstuck.llm.permissions import Permissions
from unstuck.llm.proposals import Operation, objection
from unstuck.recovery.escalation import facts_of
from unstuck.tasks.data import step_to_data
from unstuck.tasks.references import references
from unstuck.tasks.variables import expand

_PART_TIMEOUT = 8.0


@dataclass(frozen=True, slots=True)
class Made:
    step: dict[str, Any]
    # For a choice that the step's words do not settle: a digest of the data that it was made from.
    bound: str

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


class Executor:
    def __init__(self, interpreter: Interpreter, written: Step, at: Position) -> None:
        self._interpreter, self._at, self._numbers = interpreter, at, itertools.count()
        run = self.run = interpreter.run
        self.whole = interpreter.start(written, at, replace(written, condition=written.expect, expect=None))
        text = written.value or ""
        secrets = [
            each
            for each in references(text, written.place)
            if run.world.redactor.holds_secret(expand(f"${{{each}}}", run.names, written.place))
        ]
        # The model is given a secret's name, and never its value.
        self.aim = expand(text, {**run.names, **{each: f"${{{each}}}" for each in secrets}}, written.place)
        self.permissions = Permissions(
            run.world.gate,
            self.aim,
            self.whole.step.condition.text or "" if self.whole.step.condition else "",
            tuple(secrets),
        )
        self.made: list[Made] = []
        self.last_write: Progress | None = None
        self._stale, self._was_unmet = 0, False

    async def begin(self) -> None:
        """What is on the page already proves nothing."""
        assert self.whole.step.condition
        self.whole.note_view(await self.run.world.settled(self.run.world.policy.busy_patience))
        if await self._shows():
            self._stale = self.whole.view.text_count

    async def is_met(self, *, patiently: bool = False) -> bool:
        world, deadline = (
            self.run.world,
            time.monotonic() + (self.whole.step.timeout or self.run.world.policy.confirm_timeout),
        )
        while True:
            with contextlib.suppress(Interrupted):
                is_new = self._was_unmet or bool(self._stale) or self.last_write is not None
                if is_met(self.whole, await self._shows(), self._stale, acted=True) and is_new and self.made:
                    return True
                if not patiently or self.whole.view.idle:
                    return False
            if time.monotonic() > deadline:
                return False
            await world.session.pause(0.2)

    async def _shows(self) -> bool:
        world, condition = self.run.world, self.whole.step.condition
        assert condition
        self.whole.note_view(await world.look(condition))
        shown = await holds(world, condition, self.whole.view)
        self._was_unmet |= not shown
        return shown

    def objection(self, operation: Operation, page: PageSummary) -> str | None:
        sent = self._submitter(operation, page)
        return objection(self.permissions, Operation("click", sent) if sent else operation, page)

    def may_write(self, operation: Operation, page: PageSummary) -> bool:
        sent = self._submitter(operation, page)
        return (
            self.permissions.may_write(sent)
            if sent
            else operation.verb in ("select", "check", "uncheck", "fill", "enter")
        )

    def _submitter(self, operation: Operation, page: PageSummary) -> Element | None:
        """Enter in a field presses its form's first button."""
        element = operation.element
        if element and operation.verb == "enter" and "/form[" in element.xpath:
            form = element.xpath[: element.xpath.index("]", element.xpath.rindex("/form[")) + 1]
            return next((each for each in page.controls if each.submits and each.xpath.startswith(form)), None)
        return element if element and operation.verb == "click" and not element.is_toggle else None

    def bond(self, operation: Operation, page: PageSummary) -> str:
        """The oldest order is another one tomorrow, so such a choice is good only for the data that it came from."""
        element, value = operation.element, operation.value if operation.verb in ("fill", "select") else ""
        by_data = element and (element.record or any(map(str.isdigit, element.name)) or not element.name)
        is_named = element and holds_whole(self.aim, element.record or element.name)
        if (by_data and not is_named) or (value and not holds_whole(self.aim, value)):
            return digest(f"{self.aim} {page.view.content}", 12)
        return ""

    async def take(self, operation: Operation, page: PageSummary) -> str:
        """Makes it as a step like any other. Returns what went wrong, if that leaves room to go on."""
        run, whole, element = self.run, self.whole, operation.element
        step, may_write = await self._as_step(operation), self.may_write(operation, page)
        sent = self._submitter(operation, page)
        if sent and may_write and not lexicon.says(sent.name, "forward"):
            step = replace(step, dialog=whole.step.dialog, confirm=whole.step.confirm, repeatable=whole.step.repeatable)
        typed = (
            expand(step.value, run.names, step.place)
            if step.value and step.value[2:-1] in self.permissions.secrets
            else step.value
        )
        path = f"{self._at.path}/{run.record.id}.{next(self._numbers)}"
        part = start_part(whole, replace(step, value=typed), path, element, proposed=True)
        held: list[str] = []
        try:
            async with contextlib.AsyncExitStack() as stack:
                if not may_write:
                    held = await stack.enter_async_context(
                        run.world.session.network.holding(
                            lambda method, url: (
                                part.dispatch is not None
                                and (method != "GET" or run.world.gate.check_visit(url) is not None)
                            )
                        )
                    )
                await self._interpreter.achieve(part)
        except Stop as stop:
            if stop.final or run.world.ledger.in_doubt():
                raise
            return (
                f"it would have sent {held[0]}, which the step did not ask for"
                if held
                else facts_of(stop.incident)
                if stop.incident
                else stop.reason
            )
        if held:
            return f"it would have sent {held[0]}, which the step did not ask for"
        if operation.verb == "fill":
            self.permissions.note_value(operation.value)
        # What typing sends is more often a search than a deed.
        if part.dispatch and part.dispatch.wrote and element and operation.verb != "fill":
            self.last_write = part
            self.permissions.note_write(sent or element, by_enter=operation.verb == "enter")
        self.made.append(Made(step_to_data(replace(step, timeout=None, confirm=None)), self.bond(operation, page)))
        return ""

    async def _as_step(self, operation: Operation) -> Step:
        verb, element, own = operation.verb, operation.element, self.whole.step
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
