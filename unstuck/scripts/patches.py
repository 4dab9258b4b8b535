"""Wraps Playwright's own classes, so that a guarded page is still a Page and its locators and frames are guarded too.

A call on a page that is not guarded goes straight through.
"""

from __future__ import annotations

import asyncio
import functools
import importlib
import inspect
import sys
import sysconfig
import traceback
from typing import Any

from unstuck.core.task import Place
from unstuck.scripts import early_driver, internals, methods
from unstuck.scripts.bridge import inside, is_sync
from unstuck.scripts.registry import registry

_OURS = ("unstuck.scripts.", "playwright.", "asyncio.")
_LIBRARIES = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), "<frozen")


@functools.cache
def install() -> None:
    for flavour in ("sync_api", "async_api"):
        api = importlib.import_module(f"playwright.{flavour}")
        for role, kinds, names in methods.INTERCEPTED:
            for kind in (getattr(api, name) for name in kinds):
                for name in [each for each in vars(kind) if not each.startswith("_") and each in (names or [each])]:
                    setattr(kind, name, _wrapped(getattr(kind, name), role))
        _show_true_failures(api.Request)
    _load_while_driver_starts()
    _end_guards_with_driver()


def _wrapped(original: Any, role: methods.Role) -> Any:
    @functools.cache
    def parameters() -> list[str]:
        return list(inspect.signature(original).parameters)[1:]

    def intercept(owner: Any, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
        if (
            inside.get()
            or not registry.is_active
            or len(args) > len(parameters())
            or not set(options) <= set(parameters())
        ):
            return None
        from unstuck.scripts.calls import Call

        arguments = dict(zip(parameters(), args, strict=False)) | options
        return _interceptor(role)(Call(None, owner, original.__name__, original, arguments, _callers()))

    @functools.wraps(original)
    def blocking(self: Any, *args: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        work = intercept(self, args, options)
        return internals.run_blocking(self, work) if work else original(self, *args, **options)

    @functools.wraps(original)
    async def waiting(self: Any, *args: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        return await (intercept(self, args, options) or original(self, *args, **options))

    return waiting if inspect.iscoroutinefunction(original) else blocking


@functools.cache
def _interceptor(role: methods.Role) -> Any:
    # A launch does not wait for the engine's import.
    if role == "launch":
        return importlib.import_module("unstuck.scripts.launching").on_launch
    return importlib.import_module("unstuck.scripts.routing").INTERCEPTORS[role]


def _callers() -> tuple[Place, ...]:
    """The script's frames, up to the library that runs it, whose handlers are not the script's."""
    places: list[Place] = []
    for frame, line in traceback.walk_stack(sys._getframe(1)):
        is_ours, file = frame.f_globals.get("__name__", "").startswith(_OURS), frame.f_code.co_filename
        if places and (is_ours or file.startswith(_LIBRARIES)):
            break
        places += [Place(file, line)] * (not is_ours)
    return tuple(places) or (Place(),)


def _show_true_failures(request_class: Any) -> None:
    """A script's own `requestfailed` listener gets the error that a direct connection would have given."""
    original = request_class.failure.fget

    def failure(request: Any) -> str | None:
        from unstuck.agent.browser.relay_errors import with_true_cause

        return with_true_cause(text, request.url) if (text := original(request)) else None

    request_class.failure = property(failure, doc=original.__doc__)


def _load_while_driver_starts() -> None:
    """Half of the engine is imported while Playwright's driver starts, and the rest while the browser does."""
    transport = internals.transport()
    spawn = transport.connect

    def load() -> None:
        for name in ("scripts.launching", "recovery.storage.store"):
            importlib.import_module(f"unstuck.{name}")

    async def connect(self: Any) -> None:
        with early_driver.offered():
            await spawn(self)
        # By then the driver has its first message.
        asyncio.get_running_loop().call_later(0.002, load)

    transport.connect = connect


def _end_guards_with_driver() -> None:
    (blocking_kind, blocking_name), (waiting_kind, waiting_name) = internals.stoppers()
    stop_blocking, stop_waiting = getattr(blocking_kind, blocking_name), getattr(waiting_kind, waiting_name)

    def guards_of(stopper: Any) -> list[Any]:
        return [each for each in registry.guards if internals.loop_of(each.page) is internals.stopper_loop(stopper)]

    def blocking(self: Any) -> None:
        try:
            registry.end_blocking([each for each in guards_of(self) if is_sync(each.page)], sys.exception())
        finally:
            stop_blocking(self)

    async def waiting(self: Any) -> None:
        try:
            await registry.end(guards_of(self), sys.exception())
        finally:
            await stop_waiting(self)

    setattr(blocking_kind, blocking_name, blocking)
    setattr(waiting_kind, waiting_name, waiting)
