"""`mouse`: moves the pointer to a target, and presses or releases its button there."""

from __future__ import annotations

from unstuck.agent.actions._element import ElementAction
from unstuck.agent.traits import Traits
from unstuck.agent.trouble import Trouble


class MouseAction(ElementAction):
    traits = Traits("hover", triggers=True, replayable=True)

    async def act(self) -> Trouble | None:
        await self.actuator.move_to(self.aim, then=self.value)
        return None


ACTION = MouseAction
