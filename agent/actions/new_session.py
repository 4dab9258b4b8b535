"""`new_session`: goes on with no tabs, cookies or storage."""

from __future__ import annotations

from dataclasses import replace

from unstuck.agent.actions._tab import TabChange
from unstuck.agent.trouble import Trouble


class NewSessionAction(TabChange):
    traits = replace(TabChange.traits, leaves=True)

    async def act(self) -> Trouble | None:
        await self.session.renew(keep_state=False)
        self.world.history.login = None
        return None


ACTION = NewSessionAction
