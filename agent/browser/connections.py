"""Opens a context in which Chromium does not resend a write: behind the relay, or else with no connection reused."""

from __future__ import annotations

import urllib.request
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from playwright.async_api import BrowserContext, Request

from unstuck.agent.browser.relay import Relay
from unstuck.agent.browser.relay_errors import with_true_cause

T = TypeVar("T")
# For a browser without the relay. HTTP/2 ignores `Connection: close`, and its connections count as reused.
NO_HTTP2 = "--disable-http2"
_relays: WeakKeyDictionary[BrowserContext, Relay] = WeakKeyDictionary()


def machine_has_proxy() -> bool:
    """The relay connects directly, so it must not take the place of a proxy that the machine is set to use."""
    return bool(urllib.request.getproxies().keys() & {"http", "https", "all", "auto", "socks"})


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


def relay_of(context: BrowserContext) -> Relay | None:
    return _relays.get(context)


def failure_of(request: Request) -> str:
    """The error that a direct connection would have given."""
    return with_true_cause(request.failure or "failed", request.url)
