"""One run's browser context: its tabs, native dialogs, and bounded calls into its pages."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import json
import time
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from playwright.async_api import BrowserContext, Dialog, Download, Error, Frame, Page

from unstuck.agent.browser.launcher import Launcher
from unstuck.agent.browser.network import Network
from unstuck.agent.page import script
from unstuck.core.policy import Policy

T = TypeVar("T")
# One string each way is several times faster than Playwright's own serialisation.
_CALL = """async text => { const calls = window[Symbol.for('unstuck')]; if (!calls) return null;
  const [name, options] = JSON.parse(text), own = Array.prototype.toJSON, result = await calls[name](options);
  delete Array.prototype.toJSON;
  try { return JSON.stringify(result ?? null) } finally { if (own) Array.prototype.toJSON = own } }"""


class Interrupted(Exception):
    """The page moved on under a call: it navigated, or its frame or tab went away."""


class Unresponsive(Exception):
    """The page or the browser hangs, or has crashed."""


@dataclass(frozen=True, slots=True)
class NativeDialog:
    kind: str
    text: str
    accepted: bool


class Session:
    context: BrowserContext

    def __init__(self, launcher: Launcher, policy: Policy) -> None:
        self._launcher, self._policy = launcher, policy
        self.network = Network()
        # The current tab is the last.
        self.tabs: list[Page] = []
        self.tabs_opened = 0
        self.dialogs: list[NativeDialog] = []
        self.downloads: list[Download] = []
        self.accept_dialogs = False
        self._frame_ids: WeakKeyDictionary[Frame, int] = WeakKeyDictionary()
        self._ids = itertools.count(1)
        self._crashed = False

    async def open(self, state: Any = None) -> None:
        self.tabs, self._crashed = [], False
        self.context = await self._launcher.new_context(fresh_connections=self._policy.fresh_connections, state=state)
        self.context.on("page", self._on_tab)
        self.context.on("dialog", self._on_dialog)
        self.network.watch(self.context)
        await self.context.new_page()

    async def renew(self, *, keep_state: bool = True, state: Any = None) -> Any:
        """Replaces the context, and the browser too if that hangs. Returns the cookies and storage that it had."""
        old = None
        try:
            async with asyncio.timeout(6):
                for tab in list(self.tabs):
                    await tab.close()
                old = await self.context.storage_state()
                await self.context.close()
        except (Error, TimeoutError):
            await self._launcher.quit_browser()
        await self.open(state or (old if keep_state else None))
        return old

    @property
    def page(self) -> Page:
        if not self.tabs or self._crashed:
            raise Unresponsive("the tab has crashed" if self._crashed else "the browser has closed")
        return self.tabs[-1]

    def switch_to(self, tab: Page) -> None:
        self.tabs.sort(key=lambda each: each is tab)

    def frames(self, tab: Page | None = None) -> list[Frame]:
        """The top frame first. A frame that has no address yet would block every call."""
        tab = tab or self.page
        return [frame for frame in tab.frames if frame is tab.main_frame or (frame.url and not frame.is_detached())]

    def id_of(self, frame: Frame) -> int:
        if frame not in self._frame_ids:
            self._frame_ids[frame] = next(self._ids)
        return self._frame_ids[frame]

    def frame(self, number: int) -> Frame:
        for frame, known in self._frame_ids.items():
            if known == number and not frame.is_detached():
                return frame
        raise Interrupted

    async def call(self, frame: Frame | int | None, name: str, **options: Any) -> Any:
        """Calls a function of the page script. None stands for the current tab's top frame."""
        frame = self.frame(frame) if isinstance(frame, int) else frame or self.page.main_frame
        request = json.dumps([name, options])
        reply = await self.bounded(frame.evaluate(_CALL, request))
        if reply is None:
            await self.bounded(frame.evaluate(script()))
            reply = await self.bounded(frame.evaluate(_CALL, request))
        if reply is None:
            raise Interrupted
        return json.loads(reply)

    async def call_all(self, name: str, tab: Page | None = None, **options: Any) -> list[tuple[int, Any]]:
        """Calls it in every frame. An inner frame that does not answer is left out."""
        top, *inner = self.frames(tab)

        async def ask(frame: Frame) -> tuple[int, Any] | None:
            with contextlib.suppress(Interrupted, Unresponsive, TimeoutError):
                return self.id_of(frame), await asyncio.wait_for(self.call(frame, name, **options), 2)
            return None

        first = self.id_of(top), await self.call(top, name, **options)
        return [first, *filter(None, await asyncio.gather(*map(ask, inner)))]

    async def bounded(self, call: Awaitable[T]) -> T:
        task = asyncio.ensure_future(call)
        deadline = time.monotonic() + self._policy.unresponsive_after
        try:
            while not (await asyncio.wait([task], timeout=0.25))[0]:
                if self.network.navigating:
                    raise Interrupted
                if self._crashed or time.monotonic() > deadline:
                    raise Unresponsive("the page does not answer")
            return task.result()
        except Error as error:
            if self._crashed or not self.tabs:
                raise Unresponsive("the browser has crashed or closed") from None
            raise Interrupted(error.message.splitlines()[0]) from None
        finally:
            task.cancel()

    async def pause(self, seconds: float) -> None:
        """Waits until the page or the network stirs, and no longer than `seconds`."""
        self.network.changed.clear()
        waits: list[asyncio.Task[Any]] = [asyncio.create_task(self.network.changed.wait())]
        if self.tabs and not self.network.navigating:
            waits.append(asyncio.create_task(self._next_change(seconds)))
        await asyncio.wait(waits, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        for wait in waits:
            wait.cancel()

    async def _next_change(self, seconds: float) -> None:
        with contextlib.suppress(Interrupted, Unresponsive):
            await self.call(None, "nextChange", ms=seconds * 1000)
        await asyncio.sleep(0.005)

    def _on_tab(self, tab: Page) -> None:
        self.tabs.append(tab)
        self.tabs_opened += 1
        tab.on("close", self._on_close)
        tab.on("crash", self._on_crash)
        tab.on("download", lambda download: self.downloads.append(download))
        tab.on("framenavigated", self.network.navigated)

    def _on_close(self, tab: Page) -> None:
        if tab in self.tabs:
            self.tabs.remove(tab)
        self.network.changed.set()

    def _on_crash(self, tab: Page) -> None:
        self._crashed = self._crashed or tab in self.tabs[-1:]

    async def _on_dialog(self, dialog: Dialog) -> None:
        accept = self.accept_dialogs or dialog.type in ("alert", "beforeunload")
        if dialog.type != "beforeunload":
            self.dialogs.append(NativeDialog(dialog.type, dialog.message, accept))
        with contextlib.suppress(Error):
            await (dialog.accept(dialog.default_value) if accept else dialog.dismiss())
