"""`tab`: goes to a tab, by its number, its address or `newest`."""

from __future__ import annotations

from playwright.async_api import Page

from unstuck.agent.actions._tab import TabChange
from unstuck.agent.trouble import Trouble
from unstuck.core.trace import Symptom


class TabAction(TabChange):
    async def act(self) -> Trouble | None:
        if tab := _named(self.session.tabs_by_age, self.value):
            self.session.switch_to(tab)
            return None
        self.progress.note_view(await self.world.look())
        return Trouble(Symptom.UNMET, f"none of the {len(self.session.tabs)} open tabs is {self.value}")


def _named(tabs: list[Page], name: str) -> Page | None:
    if name.isascii() and name.isdigit():
        found = tabs[int(name) - 1 : int(name)]
    elif name == "newest":
        found = tabs[1:]
    else:
        found = [tab for tab in tabs if tab.url == name] or [tab for tab in tabs if name in tab.url]
    return found[-1] if found else None


ACTION = TabAction
