"""The guard's uses of Playwright's private attributes."""

from __future__ import annotations

import importlib
from collections.abc import Coroutine
from typing import Any


def run_blocking(owner: Any, work: Coroutine[Any, Any, Any]) -> Any:
    """Runs a coroutine on the sync API's own event loop, which runs only while a call is waiting."""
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
    """The locator passed to `expect`. For a page, it is a locator of the root element."""
    return _public(assertions, assertions._impl_obj._actual_locator)


def selectors_of(page: Any) -> Any:
    """The `selectors` of the Playwright that opened the page. An Electron or Android page has none."""
    browser = page.context._impl_obj._browser
    return browser and _public(page, browser._browser_type._playwright.selectors)


def is_soft(owner: Any) -> bool:
    return bool(getattr(owner._impl_obj, "_is_soft", False))


def page_of(owner: Any) -> Any:
    """The page that owns a keyboard, a mouse or an element handle."""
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


def set_message(error: Any, message: str) -> None:
    error._message, error.args = message, (message,)


def transport() -> Any:
    """The class that starts and stops the driver's process."""
    try:
        return importlib.import_module("playwright._impl.transport").PipeTransport
    except ImportError:
        return importlib.import_module("playwright._impl._transport").PipeTransport


def driver_command() -> tuple[list[str], dict[str, str]]:
    """The command that starts the driver, and its environment."""
    driver = importlib.import_module("playwright._impl._driver")
    return [*driver.compute_driver_executable(), "run-driver"], driver.get_driver_env()


def stoppers() -> tuple[tuple[Any, str], tuple[Any, str]]:
    """The class and method that stop the sync driver, and the async one. Patching them covers `with` blocks."""
    try:
        from playwright._impl.out_of_process import PlaywrightClient
    except ImportError:
        connection = importlib.import_module("playwright._impl._connection").Connection
        return (transport(), "request_stop"), (connection, "stop_async")
    return (transport(), "request_stop"), (PlaywrightClient, "stop")


def stopper_loop(stopper: Any) -> Any:
    return getattr(stopper, "_connection", stopper)._loop
