"""The base of verbs that change which tab or session the task is in."""

from __future__ import annotations

from unstuck.agent.actions._base import PageAction
from unstuck.agent.history import Arrival
from unstuck.agent.traits import Traits
from unstuck.agent.trouble import Trouble


class TabChange(PageAction):
    traits = Traits(expects_afterwards=True)

    async def resolve(self) -> Trouble | None:
        """What the tab that is being left shows does not matter."""
        return None

    async def perform(self) -> Trouble | None:
        world = self.world
        if trouble := await self.act():
            return trouble
        world.last = None
        view = self.progress.note_view(await world.settled(world.policy.busy_patience))
        if view.doc != world.history.checkpoint.doc:
            world.history.follow(Arrival.at(view))
        if view.url.startswith("http"):
            world.gate.admit(view.url)
        return None
