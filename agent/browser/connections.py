"""Opens a context in which Chromium does not resend a write: behind the relay, or else with no connection reused."""

from __future__ import annotations

import re
import urllib.request
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from playwright.async_api import Browser, BrowserContext, Error, Request

from unstuck.agent.browser.relay import Relay
from unstuck.agent.browser.relay_errors import with_true_cause
from unstuck.core.safety.outgoing import SAFE_METHODS

T = TypeVar("T")
# For a browser without the relay. HTTP/2 ignores `Connection: close`, and its connections count as reused.
NO_HTTP2 = "--disable-http2"
# With one of these, the browser decides for itself where a connection goes.
# Debian's wrapper always passes --load-extension, with no value if there is none.
_OWN_ROUTES = re.compile(r"(^|\s)--(proxy-|host-resolver-rules|host-rules|load-extension=\S)")
_NOT_CONNECTED = re.compile("CONNECTION_REFUSED|NAME_NOT_RESOLVED|ADDRESS_UNREACHABLE")
_relays: WeakKeyDictionary[BrowserContext, Relay] = WeakKeyDictionary()


def machine_has_proxy() -> bool:
    """The relay connects directly, so it must not take the place of a proxy that the machine is set to use."""
    return bool(urllib.request.getproxies().keys() & {"http", "https", "all", "auto", "socks"})


def has_own_routes(arguments: str) -> bool:
    return bool(_OWN_ROUTES.search(arguments))


def without_reuse(headers: Mapping[str, str] | None = None) -> dict[str, Any]:
    """The options of a context that has no relay."""
    return {"extra_http_headers": {"Connection": "close", **(headers or {})}}


async def open_relayed(create: Callable[..., Awaitable[T]], context_of: Callable[[T], BrowserContext]) -> T:
    """Calls `create(proxy=...)`, which makes a context or a page in a new one. The relay ends with that context."""
    relay = Relay()
    try:
        context = context_of(created := await create(proxy=relay.proxy))
    except BaseException:
        relay.close()
        raise

    def close(_: BrowserContext) -> None:
        _relays.pop(context, None)
        relay.close()

    _relays[context] = relay
    relay.requests.watch(context)
    context.on("close", close)
    return created


async def reaches_relay(browser: Browser) -> bool:
    """A browser on another machine, or in a container, has a 127.0.0.1 of its own."""
    context = await open_relayed(browser.new_context, lambda made: made)
    address = _relays[context].proxy["server"].replace("socks5", "http")
    try:
        # The relay ends a connection to itself, which is not a proxy's failure.
        async with (page := await context.new_page()).expect_event("requestfailed", timeout=5000) as failed:
            await page.evaluate("url => void fetch(url).catch(() => {})", address)
        return not re.search("ERR_PROXY|ERR_SOCKS", (await failed.value).failure or "")
    except Error:
        return False
    finally:
        await context.close()


def is_relayed(context: BrowserContext) -> bool:
    return context in _relays


def failure_of(request: Request, *, may_be_resent: bool) -> str:
    """The error that a direct connection would have given, unless that would wrongly say that a write never left."""
    error = with_true_cause(request.failure or "failed", request.url)
    # After a hidden resend, Chromium reports only the error of its last try.
    if may_be_resent and request.method not in SAFE_METHODS and _NOT_CONNECTED.search(error):
        return "net::ERR_CONNECTION_FAILED, perhaps on the browser's second try"
    return error


def keep_once_only(context: BrowserContext, applies: Callable[[], bool]) -> None:
    """While it `applies`, the browser does not resend even a read."""
    if relay := _relays.get(context):
        relay.requests.reads_are_writes = applies
