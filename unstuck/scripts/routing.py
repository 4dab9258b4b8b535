"""Decides what becomes of an intercepted call: a guard takes it, notes it, or lets it through."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

from playwright.async_api import Error

from unstuck.agent.verify.files import is_never_a_page, wrong_file
from unstuck.scripts import internals, launching, methods
from unstuck.scripts.bridge import awaitable
from unstuck.scripts.calls import Action, Call, Wait
from unstuck.scripts.finder import Finder
from unstuck.scripts.guarding import Guard
from unstuck.scripts.methods import Role
from unstuck.scripts.registry import registry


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
    return guard.make_unguarded(Call(*parts))


async def _read(guard: Guard, call: Call) -> Any:
    result = await call.as_written()
    guard.note_read(call, result)
    return result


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
    return guard.make_unguarded(call) if guard else None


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


def _on_reply(call: Call) -> None:
    for guard in registry.guards:
        guard.has_read_body = True


async def _on_download(call: Call) -> None:
    """An error or a login page is not saved under the file's name. A remote browser's file cannot be looked at."""
    __tracebackhide__ = True
    wrong = None
    with contextlib.suppress(Error):
        received, wanted = await awaitable(call.owner).path(), Path(call.arguments["path"])
        # A test may download anything, an empty file too.
        wrong = wrong_file(received, wanted) if is_never_a_page(wanted) and received.stat().st_size else None
    if wrong:
        raise Error(f"{call.title}: unstuck: {wrong.seen}")
    await call.as_written()


def _guarded_download(call: Call) -> Coroutine[Any, Any, Any] | None:
    return _on_download(call) if "path" in call.arguments and registry.guard_of(call.owner.page, create=False) else None


# Given a call, each returns the coroutine that takes its place, or None to let it through.
INTERCEPTORS: dict[Role, Callable[[Call], Coroutine[Any, Any, Any] | None]] = {
    "page": _on_page,
    "close": _on_close,
    "setup": _on_setup,
    "mock": _on_mock,
    "reply": _on_reply,
    "download": _guarded_download,
    "context": launching.on_new_context,
}
