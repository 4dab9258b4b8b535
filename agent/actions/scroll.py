"""`scroll`: scrolls the page, or a target into view."""

from __future__ import annotations

from unstuck.agent.actions._base import PageAction
from unstuck.agent.actions._dispatch import begin
from unstuck.agent.traits import Traits
from unstuck.agent.trouble import Trouble


class ScrollAction(PageAction):
    traits = Traits("extract")

    async def dispatch(self) -> Trouble | None:
        if not (element := self.progress.element):
            return await super().dispatch()
        await self.session.call(element.frame, "scrollPage", ref=element.ref, how="into")
        return await begin(self.world, self.progress)

    async def act(self) -> Trouble | None:
        await self.session.call(None, "scrollPage", how=self.value or "down")
        return None


ACTION = ScrollAction
