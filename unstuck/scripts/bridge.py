"""Wraps objects of Playwright's sync API in async proxies, so that one engine serves both APIs."""

from __future__ import annotations

import asyncio
import contextvars
import inspect
from collections.abc import Awaitable, Callable
from functools import cache, partial
from typing import Any

from greenlet import greenlet
from playwright import async_api

from unstuck.agent.browser.listeners import with_signature

# True within the engine, whose own calls to Playwright are not guarded.
inside = contextvars.ContextVar("inside", default=False)
_PROXY = "_unstuck_proxy"
_tasks: set[asyncio.Future[Any]] = set()


def is_sync(obj: object) -> bool:
    return type(obj).__module__.startswith("playwright.sync_api")


def awaitable(obj: Any) -> Any:
    """Returns the same proxy each time, because the engine compares tabs and frames by identity."""
    if isinstance(obj, list):
        return [awaitable(each) for each in obj]
    if not is_sync(obj):
        return obj
    if _PROXY not in vars(obj):
        vars(obj)[_PROXY] = _AsyncProxy(obj)
    return vars(obj)[_PROXY]


def real(obj: Any) -> Any:
    return obj.real if isinstance(obj, _AsyncProxy) else obj


def call_soon(function: Callable[[], Any], *, blocks: bool) -> Awaitable[Any]:
    """A blocking call runs in its own greenlet, like Playwright's event handlers, so the loop keeps running."""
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
def _is_coroutine(kind: str, name: str) -> bool:
    return inspect.iscoroutinefunction(getattr(getattr(async_api, kind, None), name, None))


class _AsyncProxy:
    def __init__(self, obj: Any) -> None:
        self.real = obj
        self._handlers: dict[Any, Callable[..., object]] = {}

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

        return waiting if _is_coroutine(type(self.real).__name__, name) else at_once

    def _handler(self, function: Callable[..., Any]) -> Callable[..., object]:
        def handle(subject: Any) -> None:
            if (work := function(awaitable(subject))) and inspect.isawaitable(work):
                _tasks.add(task := asyncio.ensure_future(work))
                task.add_done_callback(_tasks.discard)

        return self._handlers.setdefault(function, with_signature(handle))
