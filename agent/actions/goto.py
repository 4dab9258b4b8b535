"""`goto`: opens an address."""

from __future__ import annotations

from urllib.parse import urljoin, urlsplit

from unstuck.agent.actions._base import PageAction
from unstuck.agent.traits import Traits
from unstuck.agent.trouble import Trouble
from unstuck.core.errors import TaskError


class GotoAction(PageAction):
    traits = Traits(navigates=True, leaves=True)
    waits_for_input = True

    def check_page(self) -> Trouble | None:
        """The page that is being left may show anything."""
        return None

    async def act(self) -> Trouble | None:
        url = _absolute(self.progress.view.url, self.value)
        if not url.startswith(("http://", "https://", "file://")):
            self.world.cancel_dispatch(self.progress)
            raise TaskError(f"{self.value} is not a web address", "Start it with http:// or https://.", self.step.place)
        self.world.gate.note_asked_for(url)
        await self.actuator.goto(url, seconds=1)
        return None


def _absolute(here: str, written: str) -> str:
    try:
        urlsplit(written)
        return urljoin(here, written) if here.startswith(("http", "file")) else written
    except ValueError:
        return ""


ACTION = GotoAction
