"""`check`: turns on a check box, radio button or switch."""

from __future__ import annotations

from typing import ClassVar

from unstuck.agent.actions._dispatch import begin
from unstuck.agent.actions._field import FieldAction
from unstuck.agent.traits import Traits
from unstuck.agent.trouble import Trouble


class CheckAction(FieldAction):
    traits = Traits("check", lambda element: element.is_toggle, sets_value=True, toggles=True, replayable=True)
    wanted: ClassVar[bool] = True

    @property
    def _is_set_already(self) -> bool:
        return self.element.checked == self.wanted and self.aim["state"] != "gone"

    async def check_actionable(self) -> Trouble | None:
        return None if self._is_set_already else await super().check_actionable()

    async def dispatch(self) -> Trouble | None:
        # Its state is still held until the form is submitted.
        return await (begin(self.world, self.progress) if self._is_set_already else super().dispatch())

    async def act(self) -> Trouble | None:
        await self.actuator.press_at(self.aim)
        return None

    async def holds_value(self, shown: str) -> bool:
        return bool(shown) == self.wanted or self.element.checked is None


ACTION = CheckAction
