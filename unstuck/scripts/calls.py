"""A script's intercepted Playwright calls: actions, waits, and the end of a page's use."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from typing import Any

from playwright.async_api import Error, JSHandle
from playwright.async_api import TimeoutError as PlaywrightTimeout

from unstuck.agent.browser.relay_errors import with_true_cause
from unstuck.agent.browser.session import Interrupted
from unstuck.agent.progress import Progress
from unstuck.agent.trouble import Trouble
from unstuck.agent.verbs import traits_of
from unstuck.agent.world import World
from unstuck.core.element import Element
from unstuck.core.task import Place, Step
from unstuck.core.trace import Symptom
from unstuck.scripts import internals, playwright_errors
from unstuck.scripts.bridge import awaitable, call_soon, is_sync
from unstuck.scripts.finder import Finder

_ORIGINAL = "ref => window[Symbol.for('unstuck')].original(ref)"
_FORCEABLE = ("click", "dblclick", "hover", "check", "uncheck", "set_checked")
_LOCATOR_OPTIONS = ("selector", "strict")
_SELECT_TIMEOUT_MS = 1000
_RECHECK_MS = 200


@dataclass(eq=False)
class Call:
    """A call that is neither an `Action` nor a `Wait` only marks the end of the previous action."""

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
        """The call's own `timeout` in seconds, if it has one."""
        given = self.arguments.get("timeout")
        return given.total_seconds() if isinstance(given, timedelta) else None if given is None else given / 1000

    async def as_written(self, **changes: Any) -> Any:
        """Calls Playwright's original method, with `changes` to its arguments."""
        call = partial(self.original, self.owner, **self.arguments | changes)
        try:
            return await call_soon(call, blocks=is_sync(self.owner))
        except Error as error:
            # A script may look for ERR_CONNECTION_REFUSED, which the relay turns into a proxy's error.
            if (message := with_true_cause(error.message)) != error.message:
                internals.set_message(error, message)
            raise


@dataclass(eq=False)
class End(Call):
    """The script is done with the page."""

    failure: str = ""


@dataclass(eq=False)
class Action(Call):
    step: Step = field(init=False)
    result: Any = None
    # The error of a failed navigation, while a retry may still fix it.
    error: Error | None = None
    _handle: asyncio.Future[JSHandle] = field(init=False)

    @property
    def aims_itself(self) -> bool:
        return any(self.arguments.get(name) for name in ("position", "force", "button")) or self.name == "tap"

    def can_make(self, progress: Progress, element: Element, spot: dict[str, Any]) -> bool:
        """False if the engine must act itself: on a canvas, on a custom select, or away from the centre."""
        if element.role == "pixels" or progress.keystrokes or (progress.traits.selects and element.tag != "select"):
            return False
        return bool(spot.get("suits", True)) or self.aims_itself

    def ask_for_handle(self, world: World, element: Element) -> None:
        """Fetches the handle while the page is prepared for the action, which saves a round trip."""
        session = world.session
        self._handle = session.in_background(session.frame(element.frame).evaluate_handle(_ORIGINAL, element.ref))

    async def make(self, world: World, element: Element | None) -> Trouble | None:
        if element:
            return await self._make_on(world, element)
        try:
            self.result = await self.as_written()
        except Error as error:
            if not (traits_of(self.step.verb).navigates and playwright_errors.is_transient_network_error(error)):
                raise
            self.error = error
        world.gate.admit(self.step.value or "" if self.error else self.page.url)
        return None

    async def _make_on(self, world: World, element: Element) -> Trouble | None:
        """Acts on the handle of the element that was checked. A locator could resolve to another by now."""
        session = world.session
        if element.type == "password" and self.step.value:
            world.redactor.add(self.step.value)
        if not (handle := (await session.bounded(self._handle)).as_element()):
            return Trouble(Symptom.BUSY, f"{element} was redrawn")
        method, options = self._handle_call()
        try:
            self.result = await getattr(handle, method)(**options)
        except PlaywrightTimeout as error:
            return self._on_timeout(element, method, error)
        except Error as error:
            return await self._on_error(world, element, method, error)
        finally:
            session.in_background(handle.dispose())
        return None

    def _handle_call(self) -> tuple[str, dict[str, Any]]:
        """The `ElementHandle` method and the arguments that do the same as this call."""
        method = {"clear": "fill", "press_sequentially": "type"}.get(self.name, self.name)
        options = {key: value for key, value in self.arguments.items() if key not in _LOCATOR_OPTIONS}
        if self.name == "clear":
            options["value"] = ""
        # The engine has just done the actionability checks.
        if method in _FORCEABLE and not self.aims_itself:
            options["force"] = True
        if method == "select_option":
            options["timeout"] = _SELECT_TIMEOUT_MS
        return method, options

    def _on_timeout(self, element: Element, method: str, error: Error) -> Trouble | None:
        """None if the action had started, so that it is verified and not repeated."""
        if method == "select_option":
            return Trouble(Symptom.VALUE_REFUSED, f'{element} has no option "{self.step.value}"', elements=(element,))
        if traits_of(self.step.verb).sets_value or not playwright_errors.action_had_started(error):
            return Trouble(Symptom.BUSY, f"{element} did not become ready")
        return None

    async def _on_error(self, world: World, element: Element, method: str, error: Error) -> Trouble:
        """Returns only if the action is safe to retry."""
        if playwright_errors.is_detached_element(error):
            if traits_of(self.step.verb).sets_value and method != "fill":
                # The action may have been made. The next look at the page decides.
                raise Interrupted from None
            return Trouble(Symptom.BUSY, f"{element} was redrawn")
        if await world.session.call(element.frame, "disarm") in ("missed", "stale", "slipped"):
            return Trouble(Symptom.BUSY, f"the click did not reach {element}")
        raise type(error)(error.message.replace(f"ElementHandle.{method}", self.title, 1)) from None


@dataclass(eq=False)
class Wait(Call):
    """A wait, a read or an assertion. Playwright runs it, and alone decides whether it passes."""

    # The text that it waits for, and whether it waits for something to be absent or false.
    words: str = ""
    negative: bool = False
    _task: asyncio.Task[Any] | None = None
    _began: float = 0.0
    # A short copy of the call that runs in parallel, and the digest of the page at the last check.
    _recheck: asyncio.Task[Any] | None = None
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
        for task in filter(None, (self._task, self._recheck)):
            if not task.cancel():
                task.exception()
        self._task = self._recheck = None

    def note_page(self, digest: str) -> None:
        """Rechecks as soon as the page changes. Playwright's retries are up to 1 s apart, and would look stuck."""
        # A soft assertion would record each failure.
        retries = (self.finder or self.is_assertion) and not internals.is_soft(self.owner)
        if not retries or self.name == "wait_for_function" or self._recheck or not self._task or self._task.done():
            return
        if self._digest not in (None, digest):
            self._recheck = asyncio.ensure_future(self.as_written(timeout=_RECHECK_MS))
            self._recheck.add_done_callback(self._on_recheck_done)
        self._digest = digest

    def _on_recheck_done(self, recheck: asyncio.Task[Any]) -> None:
        """Only a pass counts, so that the script's call keeps its own timeout and error message."""
        if recheck is not self._recheck or recheck.cancelled():
            return
        self._recheck = None
        if not recheck.exception() and self._task and self._task.cancel():
            self._task = recheck

    async def has_come(self, within: float | None = 0.01) -> bool:
        """Starts the call if need be, and returns whether it passes within that many seconds."""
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
        """The text that the script has seen through this call."""
        assert self._task
        result = self._task.result()
        return f"{self.words} {result if isinstance(result, str) else ''} {await text_of(self.finder)}"


async def text_of(finder: Finder | None) -> str:
    with contextlib.suppress(Error):
        return " ".join((await awaitable(finder.locator).all_inner_texts())[:20]) if finder else ""
    return ""
