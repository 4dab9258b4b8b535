"""All that is used of Playwright beyond its documented interface."""

from __future__ import annotations

import importlib
from collections.abc import Coroutine
from typing import Any


def run_blocking(owner: Any, work: Coroutine[Any, Any, Any]) -> Any:
    """The sync API has an event loop of its own, which turns while one of its calls waits."""
    __tracebackhide__ = True
    return owner._sync(work)


def loop_of(owner: Any) -> Any:
    return owner._loop


def selector_of(locator: Any) -> str:
    return str(locator._impl_obj._selector)


def _public(like: Any, inner: Any) -> Any:
    return importlib.import_module(type(like).__module__).mapping.from_impl(inner)


def frame_of(locator: Any) -> Any:
    return _public(locator, locator._impl_obj._frame)


def subject_of(assertions: Any) -> Any:
    """The locator that `expect` was given. For a page it is one of its root."""
    return _public(assertions, assertions._impl_obj._actual_locator)


def is_soft(owner: Any) -> bool:
    return bool(getattr(owner._impl_obj, "_is_soft", False))


def page_of(owner: Any) -> Any:
    """For a device or an element's handle, the nearest page above it."""
    inner = owner._impl_obj
    while inner is not None and type(inner).__name__ != "Page":
        inner = getattr(inner, "_page", None) or _parent(inner)
    return inner and _public(owner, inner)


def _parent(inner: Any) -> Any:
    return getattr(inner, "_parent", None) or getattr(getattr(inner, "_channel", None), "_object", None)


def default_timeout(page: Any) -> float:
    """In seconds."""
    return float(page._impl_obj._timeout_settings.timeout(None)) / 1000


def dialog_listeners(page: Any) -> int:
    return sum(len(each._impl_obj.listeners("dialog")) for each in (page, page.context))


def runs_javascript(page: Any) -> bool:
    return page.context._impl_obj._options.get("javaScriptEnabled") is not False


def stoppers() -> tuple[tuple[Any, str], tuple[Any, str]]:
    """What stops the sync driver, and what stops the async one. A `with` block looks them up late."""
    try:
        from playwright._impl.out_of_process import PlaywrightClient
        from playwright._impl.transport import PipeTransport
    except ImportError:
        old = [importlib.import_module(f"playwright._impl._{name}") for name in ("transport", "connection")]
        return (old[0].PipeTransport, "request_stop"), (old[1].Connection, "stop_async")
    return (PipeTransport, "request_stop"), (PlaywrightClient, "stop")


def stopper_loop(stopper: Any) -> Any:
    return getattr(stopper, "_connection", stopper)._loop
