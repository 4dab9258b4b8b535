"""`wait`: waits a number of seconds."""

from __future__ import annotations

import asyncio

from unstuck.agent.actions._base import PageAction
from unstuck.agent.traits import Traits
from unstuck.agent.trouble import Trouble


class WaitAction(PageAction):
    traits = Traits(pauses=True)
    works_on_error_page = True

    async def perform(self) -> Trouble | None:
        await asyncio.sleep(float(self.value))
        self.progress.restart_clock()
        # With a dispatch, later attempts check the `expect` and do not wait again.
        return await self.dispatch() if self.step.expect else None


ACTION = WaitAction
