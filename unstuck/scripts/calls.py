"""The calls that a script makes, as the engine meets them."""

from __future__ import annotations

import asyncio
import contextlib
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from typing import Any

from playwright.async_api import Error, JSHandle
from playwright.async_api import TimeoutError as PlaywrightTimeout

from unstuck.agent.browser.session import Interrupted
from unstuck.agent.progress import Progress
from unstuck.agent.trouble import Trouble
from unstuck.agent.verbs import traits_of
from unstuck.agent.world import World
from unstuck.core.element import Element
from unstuck.core.task import Place, Step
from unstuck.core.trace import Symptom
from unstuck.scripts import internals
from unstuck.scripts.bridge import awaitable, call_soon, is_sync
from unstuck.scripts.finder import Finder

_ORIGINAL = "ref => window[Symbol.for('unstuck')].original(ref)"
_PASSING_FAILURE = re.compile(r"ERR_(CONNECTION|EMPTY_RESPONSE|TIMED_OUT|NETWORK_CHANGED)")
_FORCEABLE = ("click", "dblclick", "hover", "check", "uncheck", "set_checked")
_ONLY_FOR_FINDING = ("selector", "strict")
_SLICE_MS = 1000
_PROMPT_MS = 200


@dataclass(eq=False)
class Call:
    """One that is neither an action nor a wait only marks the end of the last action."""

    page: Any = None
    owner: Any = None
    name: str = ""
    original: Callable[..., Any] = print
    arguments: dict[str, Any] = field(default_factory=dict)
    place: Place = field(default_factory=Place)
    finder: Finder | None = None
    reply: asyncio.Future[Any] = field(init=False)

    @property
    def title(self) -> str:
        return f"{type(self.owner).__name__}.{self.name}"

    @property
    def timeout(self) -> float | None:
        """The seconds that this call was given, if it was given any."""
        given = self.arguments.get("timeout")
        return given.total_seconds() if isinstance(given, timedelta) else None if given is None else given / 1000

    async def as_written(self, **changes: Any) -> Any:
        call = partial(self.original, self.owner, **self.arguments | changes)
        return await call_soon(call, blocks=is_sync(self.owner))


@dataclass(eq=False)
class End(Call):
    """The script is done with the page."""

    failure: str = ""


@dataclass(eq=False)
class Action(Call):
    step: Step = field(init=False)
    result: Any = None
    # Why a page did not load, for as long as trying again may mend that.
    error: Error | None = None
    _handle: asyncio.Future[JSHandle] = field(init=False)

    @property
    def aims_itself(self) -> bool:
        return any(self.arguments.get(name) for name in ("position", "force", "button")) or self.name == "tap"

    def can_make(self, progress: Progress, element: Element, spot: dict[str, Any]) -> bool:
        """The engine's own way serves for a drawn button, a scripted list, or a point other than the centre."""
        if element.role == "pixels" or progress.keystrokes or (progress.traits.selects and element.tag != "select"):
            return False
        return bool(spot.get("suits", True)) or self.aims_itself

    def ask_for_handle(self, world: World, element: Element) -> None:
        """It comes while the page is readied for the action, which saves a round trip."""
        session = world.session
        self._handle = session.in_background(session.frame(element.frame).evaluate_handle(_ORIGINAL, element.ref))

    async def make(self, world: World, element: Element | None) -> Trouble | None:
        if element:
            return await self._make_on(world, element)
        try:
            self.result = await self.as_written()
        except Error as error:
            if self.step.verb != "goto" or not _PASSING_FAILURE.search(error.message):
                raise
            self.error = error
        world.gate.admit(self.step.value or "" if self.error else self.page.url)
        return None

    async def _make_on(self, world: World, element: Element) -> Trouble | None:
        """On the very element that was checked, which a locator would look up anew."""
        session, typing = world.session, traits_of(self.step.verb).sets_value
        if element.type == "password" and self.step.value:
            world.redactor.add(self.step.value)
        if not (handle := (await session.bounded(self._handle)).as_element()):
            return Trouble(Symptom.BUSY, f"{element} was redrawn")
        name = {"clear": "fill", "press_sequentially": "type"}.get(self.name, self.name)
        options = {key: value for key, value in self.arguments.items() if key not in _ONLY_FOR_FINDING}
        options |= {"value": ""} if self.name == "clear" else {}
        # All that Playwright would wait for has just been checked.
        options |= {"force": True} if name in _FORCEABLE and not self.aims_itself else {}
        options |= {"timeout": _SLICE_MS} if name == "select_option" else {}
        try:
            self.result = await getattr(handle, name)(**options)
        except PlaywrightTimeout as error:
            if name == "select_option":
                return Trouble(
                    Symptom.VALUE_REFUSED, f'{element} has no option "{self.step.value}"', elements=(element,)
                )
            if typing or "performing" not in error.message:
                return Trouble(Symptom.BUSY, f"{element} did not become ready")
        except Error as error:
            if "not attached" in error.message and not (typing and name != "fill"):
                return Trouble(Symptom.BUSY, f"{element} was redrawn")
            # Whether the click was made is for the look after it to say.
            if "not attached" in error.message:
                raise Interrupted from None
            if await session.call(element.frame, "disarm") in ("missed", "stale", "slipped"):
                return Trouble(Symptom.BUSY, f"the click did not reach {element}")
            raise type(error)(error.message.replace(f"ElementHandle.{name}", self.title, 1)) from None
        finally:
            session.in_background(handle.dispose())
        return None


@dataclass(eq=False)
class Wait(Call):
    """Playwright does the waiting, and alone decides whether the wait is met."""

    # The words that it looks for, and whether it wants something to be gone or not so.
    words: str = ""
    negative: bool = False
    _task: asyncio.Task[Any] | None = None
    _began: float = 0.0
    # The same question asked beside it, and the state of the page that was last asked about.
    _prompt: asyncio.Task[Any] | None = None
    _digest: str | None = None

    def __str__(self) -> str:
        subject = self.finder.target if self.finder else "the page"
        words = f' "{self.words}"' if self.words and self.words not in str(subject) else ""
        return f"{subject} ({self.name.replace('_', ' ')}{words})"

    @property
    def is_assertion(self) -> bool:
        return type(self.owner).__name__.endswith("Assertions")

    @property
    def has_passed(self) -> bool:
        return bool(self._task and self._task.done() and not self._task.exception())

    @property
    def has_failed(self) -> bool:
        return bool(self._task and self._task.done() and self._task.exception())

    @property
    def age(self) -> float:
        return time.monotonic() - self._began

    def start(self, **changes: Any) -> None:
        self.cancel()
        self._task, self._began = asyncio.ensure_future(self.as_written(**changes)), time.monotonic()

    def cancel(self) -> None:
        for task in filter(None, (self._task, self._prompt)):
            if not task.cancel():
                task.exception()
        self._task = self._prompt = None

    def note_page(self, digest: str) -> None:
        """Playwright retries up to a second apart, and would seem stuck meanwhile. So a change is put to it at once."""
        # A soft assertion would record each failure.
        retries = (self.finder or self.is_assertion) and not internals.is_soft(self.owner)
        if not retries or self.name == "wait_for_function" or self._prompt or not self._task or self._task.done():
            return
        if self._digest not in (None, digest):
            self._prompt = asyncio.ensure_future(self.as_written(timeout=_PROMPT_MS))
            self._prompt.add_done_callback(self._heed)
        self._digest = digest

    def _heed(self, prompt: asyncio.Task[Any]) -> None:
        """Only a pass counts: the script's own call keeps its time, and words its own error."""
        if prompt is not self._prompt or prompt.cancelled():
            return
        self._prompt = None
        if not prompt.exception() and self._task and self._task.cancel():
            self._task = prompt

    async def has_come(self, within: float | None = 0.01) -> bool:
        if not self._task:
            self.start()
        assert self._task
        await asyncio.wait([self._task], timeout=within)
        return self.has_passed

    async def outcome(self) -> Any:
        await self.has_come(None)
        assert self._task
        return self._task.result()

    async def shown(self) -> str:
        """What the script learned by it."""
        assert self._task
        result = self._task.result()
        return f"{self.words} {result if isinstance(result, str) else ''} {await text_of(self.finder)}"


async def text_of(finder: Finder | None) -> str:
    with contextlib.suppress(Error):
        return " ".join((await awaitable(finder.locator).all_inner_texts())[:20]) if finder else ""
    return ""
