"""Tracks unanswered requests for the relay, which cannot see them inside TLS."""

from __future__ import annotations

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple
from urllib.parse import urlsplit

from playwright.async_api import BrowserContext, Request, Response

from unstuck.agent.browser.listeners import with_signature
from unstuck.core.safety.outgoing import SAFE_METHODS

Address = tuple[str, int]
# A request's event is assumed to arrive within this many ticks of its bytes. Ticks stop while the loop is blocked,
# as it is when a sync script sleeps, so events that are still queued are accounted for.
_TICK, _LAG_TICKS = 0.1, 5
# Playwright reports no end for some requests of a page that has gone.
_MOST_KEPT = 1000


def address_of(url: str) -> Address:
    parts = urlsplit(url)
    return parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)


class _Pending(NamedTuple):
    url: str
    is_write: bool
    # None of its bytes left the browser before this.
    earliest: float


class PendingRequests:
    """Listens on the browser's event loop. Its questions are asked from the relay's thread."""

    def __init__(self) -> None:
        # While this says so, a read is no more to be resent than a write.
        self.reads_are_writes: Callable[[], bool] = lambda: False
        self._pending: dict[Request, _Pending] = {}
        self._ticks = deque([0.0], maxlen=_LAG_TICKS + 1)
        self._tick()

    def watch(self, context: BrowserContext) -> None:
        context.on("request", with_signature(self._on_request))
        context.on("response", with_signature(self._on_response))
        context.on("requestfailed", with_signature(self._on_end))

    def close(self) -> None:
        self._timer.cancel()

    def has_any(self, address: Address) -> bool:
        return any(self._to(address))

    def has_write(self, address: Address, sent_at: float) -> bool:
        """Whether bytes sent to `address` no later than `sent_at` may belong to a reported write with no reply."""
        return any(each.is_write and sent_at >= each.earliest for each in self._to(address))

    def may_be_unreported(self, sent_at: float) -> bool:
        return sent_at >= self._ticks[0]

    def _to(self, address: Address) -> Iterator[_Pending]:
        return (each for each in self._pending.copy().values() if address_of(each.url) == address)

    def _tick(self) -> None:
        self._ticks.append(time.monotonic())
        self._timer = asyncio.get_running_loop().call_later(_TICK, self._tick)

    def _on_request(self, request: Request) -> None:
        if (url := request.url).startswith("https:"):
            is_write = request.method not in SAFE_METHODS or self.reads_are_writes()
            self._pending[request] = _Pending(url, is_write, self._ticks[0])
            if len(self._pending) > _MOST_KEPT:
                del self._pending[min(self._pending, key=lambda each: self._pending[each].is_write)]

    def _on_response(self, response: Response) -> None:
        self._on_end(response.request)

    def _on_end(self, request: Request) -> None:
        self._pending.pop(request, None)
