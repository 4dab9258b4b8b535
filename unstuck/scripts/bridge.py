"""Gives an object of Playwright's sync API the face of its async twin, so that one engine serves both."""

from __future__ import annotations

import asyncio
import contextvars
import inspect
from collections.abc import Awaitable, Callable
from functools import cache, partial
from typing import Any

from greenlet import greenlet
from playwright import async_api

_FACE = "_unstuck_face"
_tasks: set[asyncio.Future[Any]] = set()


def is_sync(thing: object) -> bool:
    return type(thing).__module__.startswith("playwright.sync_api")


def awaitable(thing: Any) -> Any:
    """The same face each time, as the engine tells tabs and frames apart by identity."""
    if isinstance(thing, list):
        return [awaitable(each) for each in thing]
    if not is_sync(thing):
        return thing
    if _FACE not in vars(thing):
        vars(thing)[_FACE] = _Face(thing)
    return vars(thing)[_FACE]


def real(thing: Any) -> Any:
    return thing.real if isinstance(thing, _Face) else thing


def call_soon(function: Callable[[], Any], *, blocks: bool) -> Awaitable[Any]:
    """A blocking call waits in a greenlet of its own while the loop goes on, as Playwright's event handlers do."""
    if not blocks:
        return function()  # type: ignore[no-any-return]
    future = asyncio.get_running_loop().create_future()

    def call() -> None:
        try:
            settle = partial(future.set_result, function())
        except Exception as error:  # noqa: BLE001 (it is raised where the future is awaited)
            settle = partial(future.set_exception, error)
        if not future.done():
            settle()

    worker = greenlet(call)
    worker.gr_context = contextvars.copy_context()
    worker.switch()
    return future


@cache
def _waits(kind: str, name: str) -> bool:
    return inspect.iscoroutinefunction(getattr(getattr(async_api, kind, None), name, None))


class _Face:
    def __init__(self, thing: Any) -> None:
        self.real = thing
        self._handlers: dict[Any, Callable[..., None]] = {}

    def __getattr__(self, name: str) -> Any:
        value = getattr(self.real, name)
        if not inspect.ismethod(value):
            return awaitable(value)

        def bound(args: tuple[Any, ...], options: dict[str, Any]) -> Callable[[], Any]:
            given = [self._handler(each) if inspect.isroutine(each) else real(each) for each in args]
            return partial(value, *given, **{key: real(each) for key, each in options.items()})

        async def waiting(*args: Any, **options: Any) -> Any:
            return awaitable(await call_soon(bound(args, options), blocks=True))

        def at_once(*args: Any, **options: Any) -> Any:
            return awaitable(bound(args, options)())

        return waiting if _waits(type(self.real).__name__, name) else at_once

    def _handler(self, function: Callable[..., Any]) -> Callable[..., None]:
        def handle(subject: Any) -> None:
            if inspect.isawaitable(work := function(awaitable(subject))):
                _tasks.add(task := asyncio.ensure_future(work))
                task.add_done_callback(_tasks.discard)

        return self._handlers.setdefault(function, handle)
