"""The base of verbs that put a value into a field, and then read it back."""

from __future__ import annotations

from unstuck.agent.actions._element import ElementAction
from unstuck.agent.area import Area
from unstuck.agent.browser.session import PageScriptError
from unstuck.agent.trouble import Trouble, own_fault
from unstuck.agent.widgets import fields, lists, popups
from unstuck.agent.widgets.drivers import DRIVERS
from unstuck.core.errors import TaskError
from unstuck.core.one_time_code import OneTimeCode
from unstuck.core.safety.write_states import WriteEvent
from unstuck.core.trace import Symptom
from unstuck.core.values import same_value, shows_option


class FieldAction(ElementAction):
    async def prepare(self) -> Trouble | None:
        if self.element.type == "password" or isinstance(self.step.value, OneTimeCode):
            self.world.redactor.add(self.value)
        return await super().prepare()

    async def act(self) -> Trouble | None:
        try:
            # A recorder has one word for entering a value, whatever the field.
            trouble = await (self.attach_file() if self.element.role == "file" else self._drive_or_enter())
        except PageScriptError as error:
            return own_fault(str(error), definite=True)
        if trouble:
            # The value did not go in, so whatever the page sent meanwhile was a search for it.
            self.world.cancel_dispatch(self.progress, WriteEvent.DISPROVE)
        return trouble

    async def _drive_or_enter(self) -> Trouble | None:
        element, has_drivers = self.element, DRIVERS and (self.traits.fills or self.traits.selects)
        widget = has_drivers and await self.session.call(
            element.frame, "widgetAround", ref=element.ref, selectors=[*DRIVERS]
        )
        if not widget:
            return await self.enter()
        css, found = widget
        shown = await DRIVERS[css](Area(self.actuator, element.frame, found), self.value)
        # It may have written, so a wrong value is judged with the dispatch, and does not cancel it.
        self.progress.note_driven("" if shown is None else str(shown))
        return None

    def _refused(self, shown: str) -> Trouble:
        element = self.element
        shown = "something else" if element.type == "password" else shown[:80]
        return Trouble(Symptom.VALUE_REFUSED, f'{element} holds "{shown}" after {self.step}', elements=(element,))

    async def enter(self) -> Trouble | None:
        raise NotImplementedError

    async def holds_value(self, shown: str) -> bool:
        return True

    async def verify(self) -> Trouble | None:
        return await self._read_back() or await super().verify()

    async def _read_back(self) -> Trouble | None:
        progress, element = self.progress, self.element
        if (driven := progress.made.driven) is not None:
            return None if same_value(self.value, driven) else self._refused(driven)
        shown = progress.view.held.get(progress.goal.path)
        if not progress.on_same_page or shown is None or element.role == "file" or progress.made.read_back:
            return None
        return None if await self.holds_value(shown) else self._refused(shown)

    async def attach_file(self) -> Trouble | None:
        file = self.world.folder / self.value
        if not file.is_file():
            self.world.cancel_dispatch(self.progress)
            raise TaskError(f"there is no file {self.value}", "Paths are relative to the task file.", self.step.place)
        return await fields.upload(self.actuator, self.element, file)

    async def choose_option(self, by: str | None) -> Trouble | None:
        chosen = await lists.select(self.actuator, self.element, self.value, by, remove=self.step.remove)
        if isinstance(chosen, Trouble):
            return chosen
        if chosen.label is None:
            self.progress.note_read_back()
        else:
            self.progress.note_option(chosen.label)
        return None

    async def shows_option(self, shown: str) -> bool:
        label = self.progress.made.label
        # A script's own call has made sure of its options.
        if label is None and self.step.call:
            return True
        label = self.value if label is None else label
        if shows_option(label, shown) or await lists.shows(self.actuator, self.element, label):
            return True
        # A menu of actions goes back to its first entry once it has acted, and a picker lists the choice elsewhere.
        is_listed = any(label in map(str.strip, line.split("\t")) for line in self.progress.view.added)
        return not shown and (self.progress.wrote or (is_listed and not await self._is_list_open()))

    async def _is_list_open(self) -> bool:
        return self.element.tag != "select" and bool(await popups.opened(self.actuator, self.element))
