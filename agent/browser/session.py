"""One run's browser context: its tabs, native dialogs, and bounded calls into its pages."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import json
import re
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from playwright.async_api import BrowserContext, ConsoleMessage, Dialog, Download, Error, Frame, Page, ViewportSize

from unstuck.agent.browser.firewall import Firewall
from unstuck.agent.browser.network import Network
from unstuck.agent.page import script
from unstuck.core.policy import Policy
from unstuck.core.safety.gate import origin_of

T = TypeVar("T")
# Takes a request to the page script's `relay`, and returns its reply.
Send = Callable[[str], Awaitable[Any]]
# One string each way is several times faster than Playwright's own serialisation.
_CALL = "text => window[Symbol.for('unstuck')]?.relay(text) ?? null"


class Interrupted(Exception):
    """The page moved on under a call: it navigated, or its frame or tab went away."""


class PageScriptError(Interrupted):
    """Our own script threw. In a document that is coming or going, that passes."""


class Unresponsive(Exception):
    """The page or the browser hangs, or has crashed."""


def page_moved_on(error: Error) -> bool:
    """Playwright has no error class for a navigation or a closed tab under a call, only these words."""
    return bool(re.search("context was destroyed|has been closed|was detached", error.message))


@dataclass(frozen=True, slots=True)
class NativeDialog:
    kind: str
    text: str


class Session(ABC):
    context: BrowserContext

    def __init__(self, policy: Policy, *, follows_tabs: bool = True) -> None:
        self._policy, self.follows_tabs = policy, follows_tabs
        self._unresponsive_after = policy.unresponsive_after
        self._step_timeout = 0.0
        self.network = Network()
        self.firewall = Firewall(self.network, self._sender_of)
        # Whether the page scripts were last told of a restricted permit.
        self.pages_restricted = False
        # The current tab is the last.
        self.tabs: list[Page] = []
        self.tabs_by_age: list[Page] = []
        self.tabs_opened = 0
        self.viewport: ViewportSize | None = None
        self.dialogs: list[NativeDialog] = []
        self.downloads: list[Download] = []
        self.console_errors: deque[str] = deque(maxlen=10)
        self.accept_dialogs = False
        # Gives the time after which a page may take no input and send no write, as its job may then be another's.
        self.fence: Callable[[], float] | None = None
        # For a person at the window to answer.
        self.leaves_dialogs = False
        self.dialog_answer: str | None = None
        # For a person on the live page. Given a dialog and its default text, it returns None to dismiss it.
        self.ask_about_dialog: Callable[[NativeDialog, str], Awaitable[str | None]] | None = None
        self._awaits_person = False
        self._frame_ids: WeakKeyDictionary[Frame, int] = WeakKeyDictionary()
        self._documents: WeakKeyDictionary[Frame, str] = WeakKeyDictionary()
        self._ids = itertools.count(1)
        self._crashed = False
        self._background: set[asyncio.Future[Any]] = set()

    @abstractmethod
    async def renew(self, *, keep_state: bool = True, state: Any = None) -> Any:
        """Starts afresh, with `state` or the present cookies and storage. Returns the present ones."""

    @property
    def page(self) -> Page:
        if not self.tabs or self._crashed:
            raise Unresponsive("the tab has crashed" if self._crashed else "the browser has closed")
        return self.tabs[-1]

    async def saved_state(self) -> Any:
        """Cookies and storage. IndexedDB, where some sites keep the login, may hold what cannot be copied."""
        with contextlib.suppress(Error, TimeoutError):
            return await asyncio.wait_for(self.context.storage_state(indexed_db=True), 3)
        return await self.context.storage_state()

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

    async def corner_of(self, frame: Frame) -> tuple[float, float]:
        """Its top left corner, in the tab's window."""
        owner = await self.bounded(frame.frame_element()) if frame.parent_frame else None
        box = await self.bounded(owner.bounding_box()) if owner else None
        return (box["x"], box["y"]) if box else (0, 0)

    async def frame_at(self, way: tuple[str, ...]) -> Frame | None:
        """Each level is an index or a CSS selector."""
        frame = self.page.main_frame
        for level in way:
            children = [each for each in frame.child_frames if not each.is_detached()]
            if level.isascii() and level.isdigit():
                child = next(iter(children[int(level) :]), None)
            else:
                owner = await self.bounded(frame.query_selector(level))
                child = await self.bounded(owner.content_frame()) if owner else None
            if not child or not child.url:
                return None
            frame = child
        return frame

    async def call(self, frame: Frame | int | None, name: str, **options: Any) -> Any:
        """Calls a function of the page script. None stands for the current tab's top frame."""
        frame = self.frame(frame) if isinstance(frame, int) else frame or self.page.main_frame
        return (await self._relay(frame, [], name, options))[frame]

    async def call_all(self, name: str, tab: Page | None = None, **options: Any) -> list[tuple[int, Any]]:
        """Calls it in every frame. An inner frame that does not answer is left out."""
        top, *inner = self.frames(tab)
        return await self._call_rest(inner, name, options, await self._relay(top, inner, name, options))

    async def call_through(self, send: Send, name: str, **options: Any) -> list[tuple[int, Any]]:
        """As `call_all`, with the top frame reached by `send`. Frames of other origins are called meanwhile."""
        top, *inner = self.frames()
        if not inner:
            return [(self.id_of(top), (await self._relay(top, [], name, options, send))[top])]
        order = [self.id_of(each) for each in (top, *inner)]
        near = [each for each in inner if origin_of(each.url) == origin_of(top.url)]
        first, far = await asyncio.gather(
            self._relay(top, near, name, options, send),
            self._call_each([each for each in inner if each not in near], name, options),
        )
        replies = [*await self._call_rest(near, name, options, first), *far]
        return sorted(replies, key=lambda each: order.index(each[0]))

    async def _call_each(self, frames: list[Frame], name: str, options: object) -> list[tuple[int, Any]]:
        first = await self._try(frames[0], frames[1:], name, options) if frames else {}
        return await self._call_rest(frames[1:], name, options, first)

    async def _call_rest(
        self, frames: list[Frame], name: str, options: object, replies: dict[Frame, Any]
    ) -> list[tuple[int, Any]]:
        order = dict.fromkeys([*list(replies)[:1], *frames])
        rest = [self._try(each, [], name, options) for each in frames if each not in replies]
        for more in await asyncio.gather(*rest) if rest else ():
            replies |= more
        return [(self.id_of(frame), replies[frame]) for frame in order if frame in replies]

    async def _try(self, frame: Frame, others: list[Frame], name: str, options: object) -> dict[Frame, Any]:
        with contextlib.suppress(Interrupted, Unresponsive, TimeoutError):
            return await asyncio.wait_for(self._relay(frame, others, name, options), 2)
        return {}

    async def _relay(
        self, frame: Frame, others: list[Frame], name: str, options: object, send: Send | None = None
    ) -> dict[Frame, Any]:
        """The frame's reply, then those of the others that it can reach itself, which saves a round trip for each."""
        known = {self._documents[each]: each for each in others if each in self._documents}
        request = json.dumps([name, options, self.fence and self.fence() * 1000, list(known)])
        send = send or partial(frame.evaluate, _CALL)
        reply = await self.bounded(send(request))
        if reply is None:
            await self.bounded(frame.evaluate(script()))
            reply = await self.bounded(send(request))
        if reply is None:
            raise Interrupted
        (self._documents[frame], own, *thrown), *relayed = json.loads(reply)
        if thrown:
            raise PageScriptError(*thrown)
        return {frame: own, **{known[document]: result for document, result, *thrown in relayed if not thrown}}

    async def bounded(self, call: Awaitable[T]) -> T:
        task = asyncio.ensure_future(call)
        deadline = time.monotonic() + max(self._unresponsive_after, self._step_timeout)
        try:
            while not (await asyncio.wait([task], timeout=0.25))[0]:
                if self._awaits_person:
                    deadline = time.monotonic() + self._unresponsive_after
                elif self.network.navigating:
                    raise Interrupted
                if self._crashed or time.monotonic() > deadline:
                    raise Unresponsive("the page does not answer")
            return task.result()
        except Error as error:
            if self._crashed or not self.tabs:
                raise Unresponsive("the browser has crashed or closed") from None
            raise Interrupted(*([] if page_moved_on(error) else error.message.splitlines()[:1])) from None
        finally:
            task.cancel()

    def allow(self, timeout: float | None) -> None:
        """A step's own timeout also covers a script that blocks the page, and a request that is slow."""
        self._step_timeout = timeout or 0.0
        self.network.long_poll = 0.75 * max(self._step_timeout, self._policy.step_timeout)

    def be_more_patient(self) -> None:
        """A page that seems to hang may only be huge: Chromium lays out 200,000 nodes in one stretch of 10 s."""
        if self._unresponsive_after < self._policy.step_timeout:
            self._unresponsive_after = min(2 * self._unresponsive_after, self._policy.step_timeout)

    def in_background(self, call: Awaitable[T]) -> asyncio.Future[T]:
        """Its failure matters only to whoever awaits it."""

        def forget(task: asyncio.Future[T]) -> None:
            self._background.discard(task)
            if not task.cancelled():
                task.exception()

        self._background.add(task := asyncio.ensure_future(call))
        task.add_done_callback(forget)
        return task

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

    async def _sender_of(self, url: str) -> str:
        with contextlib.suppress(Interrupted, Unresponsive):
            return next((sender for _, sender in await self.call_all("senderOf", url=url) if sender), "")
        return ""

    def _on_tab(self, tab: Page) -> None:
        self.tabs.insert(len(self.tabs) if self.follows_tabs else 0, tab)
        self.tabs_by_age.append(tab)
        self.tabs_opened += 1
        tab.on("close", self._on_close)
        tab.on("crash", self._on_crash)
        tab.on("download", lambda download: self.downloads.append(download))
        tab.on("framenavigated", self.network.navigated)
        tab.on("console", self._on_console)
        tab.on("pageerror", lambda error: self.console_errors.append(f"{error.name}: {error.message}"[:300]))

    def _on_console(self, message: ConsoleMessage) -> None:
        if message.type == "error":
            self.console_errors.append(message.text[:300])

    def _on_close(self, tab: Page) -> None:
        if tab in self.tabs:
            self.tabs.remove(tab)
            self.tabs_by_age.remove(tab)
        self.network.changed.set()

    def _on_crash(self, tab: Page) -> None:
        self._crashed = self._crashed or tab in self.tabs[-1:]

    async def _on_dialog(self, dialog: Dialog) -> None:
        if self.leaves_dialogs:
            return
        accept = self.accept_dialogs or dialog.type in ("alert", "beforeunload")
        if dialog.type != "beforeunload":
            self.dialogs.append(NativeDialog(dialog.type, dialog.message))
        answer = dialog.default_value if self.dialog_answer is None else self.dialog_answer
        if self.ask_about_dialog and dialog.type != "beforeunload":
            self._awaits_person = True
            given = await self.ask_about_dialog(self.dialogs[-1], dialog.default_value)
            accept, answer, self._awaits_person = given is not None, given or "", False
        with contextlib.suppress(Error):
            await (dialog.accept(answer) if accept else dialog.dismiss())
