"""What the live page needs besides the picture while a person is at it: controls, tabs, lists and dialogs."""

from __future__ import annotations

import asyncio
import contextlib

from playwright.async_api import Error

from unstuck.agent.browser.session import Interrupted, NativeDialog, Unresponsive
from unstuck.agent.locate.catalog import list_page
from unstuck.core.element import Element
from unstuck.core.files import write_json
from unstuck.engine.run import Run
from unstuck.human.offers import as_offer

_REFRESH = 0.5


class RemoteView:
    def __init__(self, run: Run) -> None:
        self._run, self._file = run, run.record.folder / "controls.json"
        self._dialog: asyncio.Future[str | None] | None = None
        # The last dialog that the person accepted, and what they typed into it.
        self.accepted: tuple[NativeDialog, str] | None = None

    async def publish_controls(self) -> None:
        """Until it is cancelled. The viewer finds the control under the pointer by itself, with no delay."""
        world, shown = self._run.world, None
        try:
            while True:
                with contextlib.suppress(Interrupted, Unresponsive, Error, OSError):
                    if self._run.record.stored.is_watched and shown != (state := await self._state()):
                        offers = [as_offer(world, each) for each in (await list_page(world)).entries]
                        write_json(self._file, {"controls": offers, "tabs": state[0], "url": state[1]})
                        shown = state
                await asyncio.sleep(_REFRESH)
        finally:
            self._file.unlink(missing_ok=True)

    async def _state(self) -> tuple[object, ...]:
        world, session = self._run.world, self._run.world.session
        tabs = [{"url": tab.url[:200], "is_current": tab is session.page} for tab in session.tabs_by_age]
        view, clean = await world.look(), world.redactor.clean
        return clean(tabs), clean(view.url), view.digest, await session.call_all("layoutDigest")

    async def show_options(self, field: Element) -> None:
        (facts,) = await self._run.world.session.call(field.frame, "fieldFacts", refs=[field.ref], most=2000)
        self._run.record.add("options", label=field.name, options=facts.get("options", []), chosen=facts.get("value"))

    async def ask_about(self, dialog: NativeDialog, default: str) -> str | None:
        """The text with which the person accepts it, or None."""
        if dialog.kind == "alert":
            self._run.record.add("note", text=f"The page says: {dialog.text}")
            return ""
        self._dialog = asyncio.get_running_loop().create_future()
        self._run.record.add("dialog", style=dialog.kind, text=dialog.text, default=default)
        answer = await self._dialog
        self.accepted = None if answer is None else (dialog, answer)
        self._run.record.add("dialog")
        return answer

    def close_dialog(self, answer: str | None) -> None:
        if self._dialog and not self._dialog.done():
            self._dialog.set_result(answer)
