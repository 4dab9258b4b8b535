"""A script's intercepted Playwright calls: actions, waits, and the end of a page's use."""

from __future__ import annotations

import asyncio
import contextlib
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property, partial
from pathlib import Path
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
from unstuck.core.incident import Incident
from unstuck.core.task import Place, Step
from unstuck.core.trace import Symptom
from unstuck.scripts import handlers, internals, playwright_errors
from unstuck.scripts.bridge import awaitable, call_soon, is_sync
from unstuck.scripts.finder import Finder

_ORIGINAL = "ref => window[Symbol.for('unstuck')].original(ref)"
_FORCEABLE = ("click", "dblclick", "hover", "check", "uncheck", "set_checked")
_LOCATOR_OPTIONS = ("selector", "strict")
_SELECT_TIMEOUT_MS = 1000
_RECHECK_MS = 200
# Seconds in which Playwright can find a target, and log why it could not be used.
SHORTEST_TRY = 0.3
# With any other option, only Playwright can tell whether the target is ready.
_UNDERSTOOD = frozenset(
    """selector strict timeout no_wait_after force button click_count delay modifiers position steps checked value text
    key label index element files url wait_until referer""".split()  # noqa: SIM905
)


@dataclass(eq=False)
class Call:
    """A call that is neither an `Action` nor a `Wait` only marks the end of the previous action."""

    page: Any = None
    owner: Any = None
    name: str = ""
    original: Callable[..., Any] = print
    arguments: dict[str, Any] = field(default_factory=dict)
    # The script's own lines that led to it, the innermost first.
    callers: tuple[Place, ...] = (Place(),)
    finder: Finder | None = None
    reply: asyncio.Future[Any] = field(init=False)
    # When its timeout began to run.
    began: float = field(default_factory=time.monotonic)
    # What recovery has given up on. The call is then Playwright's alone, and its error gets this as a note.
    given_up: tuple[Incident | None, str] | None = None

    @property
    def place(self) -> Place:
        return self.callers[0]

    @cached_property
    def is_handled(self) -> bool:
        """Whether the script is prepared for it to fail."""
        return handlers.is_handled(self.callers, self.timeout)

    @property
    def is_left_alone(self) -> bool:
        return bool(self.given_up) or self.is_handled

    @cached_property
    def time_allowed(self) -> float:
        return (internals.default_timeout(self.page) if self.timeout is None else self.timeout) or math.inf

    @property
    def time_left(self) -> float:
        return self.began + self.time_allowed - time.monotonic()

    async def in_time_left(self) -> Any:
        """As written, less the time that it has already waited."""
        return await self.as_written()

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
    # Whether Playwright has made it.
    is_made: bool = False
    # False once Playwright would act on another element than the one that is meant.
    may_act: bool = True
    # The document in which it got stuck.
    stuck_in: str = ""
    # Its line of the script has run before.
    is_repeat: bool = False
    has_locator_handlers: bool = False
    # What the page script found out about its target's handlers.
    spot: dict[str, Any] = field(default_factory=dict)
    # When the page was looked at for it ahead of its turn, and each frame's reply.
    sighted: tuple[float, list[tuple[int, Any]]] | None = None
    # The page keeps the look that follows its input, so the script need not wait for that.
    is_read_back_later: bool = False
    _handle: asyncio.Future[JSHandle] = field(init=False)

    @property
    def needs_playwright(self) -> bool:
        """Only Playwright runs the handlers of `add_locator_handler`, and knows what a new option means."""
        return self.has_locator_handlers or any(
            name not in _UNDERSTOOD and value is not None for name, value in self.arguments.items()
        )

    @property
    def is_left_alone(self) -> bool:
        return super().is_left_alone or self.needs_playwright

    def repeats(self, other: object) -> bool:
        """By the whole selector, since a step's wording leaves out which row."""
        return isinstance(other, Action) and self._identity == other._identity

    @property
    def _identity(self) -> tuple[object, ...]:
        return self.step.verb, self.step.value, self.finder and self.finder.selector

    @property
    def file_names(self) -> list[str]:
        given = self.arguments.get("files") or []
        files = given if isinstance(given, list | tuple) else [given]
        return [each["name"] if isinstance(each, dict) else Path(each).name for each in files]

    @property
    def wanted_state(self) -> bool | None:
        """Of a check box."""
        return {"check": True, "uncheck": False}.get(self.step.verb)

    async def in_time_left(self) -> Any:
        if not self.finder or self.time_left >= self.time_allowed - SHORTEST_TRY:
            return await self.as_written()
        try:
            return await self.as_written(timeout=round(max(self.time_left, SHORTEST_TRY) * 1000))
        except PlaywrightTimeout as error:
            internals.set_message(error, playwright_errors.with_timeout(error.message, self.time_allowed))
            raise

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
            self.result, self.is_made = await self.as_written(), True
        except Error as error:
            may_retry = traits_of(self.step.verb).navigates and not self.is_left_alone
            if not (may_retry and playwright_errors.is_transient_network_error(error)):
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
            self.result, self.is_made = await getattr(handle, method)(**options), True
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
    # It had failed, and was started again once the action before it had gone through.
    was_restarted: bool = False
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

    def start(self) -> None:
        self.was_restarted |= self.has_failed
        self.cancel()
        self._task, self.began = asyncio.ensure_future(self.as_written()), time.monotonic()

    async def in_time_left(self) -> Any:
        return await self.outcome()

    def cancel(self) -> None:
        for task in filter(None, (self._task, self._recheck)):
            if not task.cancel():
                task.exception()
        self._task = self._recheck = None

    def note_page(self, digest: str) -> None:
        # A change during one recheck is left for the next.
        if self._recheck:
            return
        if self._digest not in (None, digest):
            self.recheck()
        self._digest = digest

    def recheck(self) -> None:
        """For when the page has changed. Playwright's retries are up to 1 s apart, and would look stuck."""
        # A soft assertion would record each failure.
        retries = (self.finder or self.is_assertion) and not internals.is_soft(self.owner)
        if not retries or self.name == "wait_for_function" or self._recheck or not self._task or self._task.done():
            return
        self._recheck = asyncio.ensure_future(self.as_written(timeout=_RECHECK_MS))
        self._recheck.add_done_callback(self._on_recheck_done)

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
        return self.result

    @property
    def result(self) -> Any:
        """Of a call that has ended. It raises the call's error."""
        assert self._task
        return self._task.result()


async def text_of(finder: Finder | None) -> str:
    with contextlib.suppress(Error):
        return " ".join((await awaitable(finder.locator).all_inner_texts())[:20]) if finder else ""
    return ""
