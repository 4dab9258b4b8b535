"""`hover`: rests the pointer on the target."""

from __future__ import annotations

from unstuck.agent.actions._element import ElementAction
from unstuck.agent.traits import Traits
from unstuck.agent.trouble import Trouble


class HoverAction(ElementAction):
    traits = Traits("hover", hovers=True, replayable=True)

    async def act(self) -> Trouble | None:
        await self.actuator.move_to(self.aim)
        return None


ACTION = HoverAction
