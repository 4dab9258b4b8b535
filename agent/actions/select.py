"""`select`: chooses an option from a list."""

from __future__ import annotations

from unstuck.agent.actions._field import FieldAction
from unstuck.agent.traits import Traits
from unstuck.agent.trouble import Trouble
from unstuck.core.element import Element


def _has_options(element: Element) -> bool:
    return element.role in ("combobox", "listbox", "radiogroup")


class SelectAction(FieldAction):
    traits = Traits("select", _has_options, sets_value=True, selects=True, replayable=True)

    async def enter(self) -> Trouble | None:
        return await self.choose_option(self.step.by)

    async def holds_value(self, shown: str) -> bool:
        return self.step.remove or await self.shows_option(shown)


ACTION = SelectAction
