"""Wraps Playwright's own classes, so that a guarded page is still a Page and its locators and frames are guarded too.

A call on a page that is not guarded goes straight through.
"""

from __future__ import annotations

import functools
import importlib
import inspect
import sys
import sysconfig
import traceback
from collections.abc import Callable, Coroutine
from typing import Any

from unstuck.core.task import Place
from unstuck.scripts import internals, launching, methods
from unstuck.scripts.bridge import awaitable, is_sync
from unstuck.scripts.calls import Action, Call, Wait
from unstuck.scripts.finder import Finder
from unstuck.scripts.guarding import Guard, inside
from unstuck.scripts.registry import registry

# Given a call, the coroutine that takes its place, or None to let it through.
Interceptor = Callable[[Call], Coroutine[Any, Any, Any] | None]
_FINDERS = ("Page", "Frame", "Locator")
_DEVICES = ("Keyboard", "Mouse", "Touchscreen", "ElementHandle")
_OURS = ("unstuck.scripts.", "playwright.", "asyncio.")
_LIBRARIES = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), "<frozen")


@functools.cache
def install() -> None:
    for flavour in ("sync_api", "async_api"):
        api = importlib.import_module(f"playwright.{flavour}")
        acting = (*methods.ACTIONS, *methods.UNGUARDED)
        groups: list[tuple[tuple[str, ...], tuple[str, ...], Interceptor]] = [
            (_FINDERS, (*acting, *methods.WAITS, *methods.READS, *methods.INSTANT_READS), _on_page),
            (_DEVICES, acting, _on_page),
            (
                ("LocatorAssertions", "PageAssertions"),
                tuple(dir(api.LocatorAssertions) + dir(api.PageAssertions)),
                _on_page,
            ),
            (("Page", "BrowserContext", "Browser"), ("close",), _on_close),
            (
                ("Page", "BrowserContext"),
                ("route", "add_locator_handler", "expect_response", "clear_cookies"),
                _on_setup,
            ),
            (("Route",), ("fulfill", "abort"), _on_mock),
            (("Browser",), ("new_context", "new_page"), launching.on_new_context),
            (("BrowserType",), ("launch", "launch_persistent_context"), launching.on_launch),
        ]
        for kinds, names, interceptor in groups:
            for kind in (getattr(api, name) for name in kinds):
                for name in (each for each in set(names) & set(vars(kind)) if not each.startswith("_")):
                    setattr(kind, name, _wrapped(getattr(kind, name), interceptor))
        launching.show_true_failures(api.Request)
    _end_guards_with_driver()


def _wrapped(original: Any, interceptor: Interceptor) -> Any:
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
        arguments = dict(zip(parameters(), args, strict=False)) | options
        return interceptor(Call(None, owner, original.__name__, original, arguments, _callers()))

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


def _callers() -> tuple[Place, ...]:
    """The script's frames, up to the library that runs it, whose handlers are not the script's."""
    places: list[Place] = []
    for frame, line in traceback.walk_stack(sys._getframe(1)):
        is_ours, file = frame.f_globals.get("__name__", "").startswith(_OURS), frame.f_code.co_filename
        if places and (is_ours or file.startswith(_LIBRARIES)):
            break
        places += [Place(file, line)] * (not is_ours)
    return tuple(places) or (Place(),)


def _on_page(call: Call) -> Coroutine[Any, Any, Any] | None:
    locator = _locator_of(call.owner)
    page = locator.page if locator else _page_of(call.owner)
    if not page or not (guard := registry.guard_of(page)):
        return None
    return _route(guard, page, call, _finder_for(call, locator))


def _locator_of(owner: Any) -> Any:
    kind = type(owner).__name__
    if kind.endswith("Assertions"):
        return internals.subject_of(owner)
    return owner if kind == "Locator" else None


def _page_of(owner: Any) -> Any:
    kind = type(owner).__name__
    if kind == "Page":
        return owner
    return owner.page if kind == "Frame" else internals.page_of(owner)


def _finder_for(call: Call, locator: Any) -> Finder | None:
    arguments, forced = call.arguments, bool(call.arguments.get("force"))
    if not locator and isinstance(arguments.get("selector"), str):
        # Unlike a locator, `page.click(selector)` takes the first match unless it is strict.
        return Finder(call.owner.locator(arguments["selector"]), forced=forced, takes_first=not arguments.get("strict"))
    if not locator or type(call.owner).__name__ == "PageAssertions":
        return None
    return Finder(locator, forced=forced)


def _route(guard: Guard, page: Any, call: Call, finder: Finder | None) -> Coroutine[Any, Any, Any] | None:
    """Handles the call as a read, a wait, a guarded action or an unguarded one."""
    owner, name, arguments, kind = call.owner, call.name, call.arguments, type(call.owner).__name__
    parts = (page, owner, name, call.original, arguments, call.callers, finder)
    is_guardable = bool(finder) or (kind, name) in (("Page", "goto"), ("Keyboard", "press"))
    if name in methods.INSTANT_READS and not methods.is_acting_code(name, arguments):
        return _read(guard, Call(*parts))
    if name in (*methods.WAITS, *methods.READS) or kind.endswith("Assertions"):
        methods.describe_wait(wait := Wait(*parts))
        return None if guard.is_busy else guard.handle(wait)
    if arguments.get("trial"):
        return None
    if name in methods.ACTIONS and is_guardable and not guard.is_busy:
        methods.describe_action(action := Action(*parts, has_locator_handlers=guard.has_own_handlers))
        return guard.handle(action)
    return _unguarded(guard, Call(*parts))


async def _read(guard: Guard, call: Call) -> Any:
    result = await call.as_written()
    guard.note_read(call, result)
    return result


async def _unguarded(guard: Guard, call: Call) -> Any:
    if not guard.is_busy:
        await guard.handle(call)
    guard.note_unguarded(call.name)
    return await call.as_written()


def _guards_under(owner: Any) -> list[Guard]:
    return [each for each in registry.guards if owner in (each.page, each.page.context, each.page.context.browser)]


def _on_close(call: Call) -> Coroutine[Any, Any, Any] | None:
    failure = sys.exception()

    async def close(guards: list[Guard]) -> None:
        try:
            await registry.end(guards, failure)
        finally:
            await call.as_written()

    if guards := _guards_under(call.owner):
        return close(guards)
    # Verify a pop-up's last action before it closes.
    guard = registry.guard_of(call.owner, create=False) if type(call.owner).__name__ == "Page" else None
    call.page = call.owner
    return _unguarded(guard, call) if guard else None


def _on_setup(call: Call) -> None:
    owner = call.owner
    for each in _guards_under(owner) if call.name == "clear_cookies" else ():
        each.note_unguarded(call.name)
    if call.name == "route":
        registry.intercepting.add(owner)
    for guard in filter(None, [registry.guard_of(owner)]) if type(owner).__name__ == "Page" else ():
        if call.name == "expect_response":
            guard.note_asking_for_reply()
        guard.has_own_handlers |= call.name == "add_locator_handler"


def _on_mock(call: Call) -> None:
    """A mocked response says nothing about the site."""
    for guard in registry.guards if not call.arguments.get("response") else ():
        if guard.session:
            guard.session.network.write_off(awaitable(call.owner.request))


def _end_guards_with_driver() -> None:
    (blocking_kind, blocking_name), (waiting_kind, waiting_name) = internals.stoppers()
    stop_blocking, stop_waiting = getattr(blocking_kind, blocking_name), getattr(waiting_kind, waiting_name)

    def guards_of(stopper: Any) -> list[Guard]:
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
