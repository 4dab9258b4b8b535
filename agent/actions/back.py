"""`back`: goes back one page."""

from __future__ import annotations

from unstuck.agent.actions._base import PageAction
from unstuck.agent.traits import Traits
from unstuck.agent.trouble import Trouble


class BackAction(PageAction):
    traits = Traits(leaves=True)
    works_on_error_page = True

    async def act(self) -> Trouble | None:
        await self.actuator.go_back()
        return None


ACTION = BackAction
