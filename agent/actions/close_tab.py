"""`close_tab`: closes the current tab."""

from __future__ import annotations

from dataclasses import replace

from unstuck.agent.actions._tab import TabChange
from unstuck.agent.trouble import Trouble


class CloseTabAction(TabChange):
    traits = replace(TabChange.traits, leaves=True)

    async def act(self) -> Trouble | None:
        closing = self.session.page
        if len(self.session.tabs) == 1:
            await self.session.context.new_page()
        await closing.close()
        return None


ACTION = CloseTabAction
