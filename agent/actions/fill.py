"""`fill`: replaces the text of a field."""

from __future__ import annotations

from unstuck.agent.actions._field import FieldAction
from unstuck.agent.traits import Traits
from unstuck.agent.trouble import Trouble
from unstuck.agent.widgets import fields
from unstuck.core.element import Element
from unstuck.core.language.dates import read_moment
from unstuck.core.values import same_value


def _takes_text(element: Element) -> bool:
    return element.role in ("textbox", "searchbox", "spinbutton", "combobox", "slider") and element.tag != "select"


class FillAction(FieldAction):
    traits = Traits("fill", _takes_text, sets_value=True, fills=True, replayable=True)

    async def enter(self) -> Trouble | None:
        if self.element.is_list:
            return await self.choose_option(by="value")
        keystrokes = self.progress.keystrokes or (self.world.keystrokes and self.element.type in fields.KEYED)
        trouble = await fields.fill(self.actuator, self.element, self.value, keystrokes=keystrokes)
        if not trouble and not self.element.is_field and not keystrokes and not read_moment(self.value):
            self.progress.note_read_back()
        return trouble

    async def holds_value(self, shown: str) -> bool:
        return await self.shows_option(shown) if self.element.is_list else same_value(self.value, shown)


ACTION = FillAction
