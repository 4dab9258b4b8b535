"""Watches every request, and tells an action's writes from beacons, polling and reads."""

from __future__ import annotations

import asyncio
import contextlib
import time
import zlib
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable, Sequence
from urllib.parse import urldefrag, urljoin, urlsplit

from playwright.async_api import BrowserContext, Error, Frame, Request, Response, Route

from unstuck.agent.browser.requests import kind_of, writes_on_arrival
from unstuck.core.language import lexicon
from unstuck.core.safety.gate import acts
from unstuck.core.safety.replies import Exchange, seconds_to_wait

_WATCHED = frozenset({"document", "xhr", "fetch", "script"})
# A read that takes longer than this is taken for a long poll.
_LONG_POLL = 15.0


class Network:
    def __init__(self) -> None:
        self._log: deque[tuple[int, Exchange]] = deque(maxlen=2000)
        self._open: dict[Request, Exchange] = {}
        self._documents: dict[str, Exchange] = {}
        self._polled: set[str] = set()
        self._long_polls: set[str] = set()
        self._readers: set[asyncio.Task[None]] = set()
        self._count = 0
        self._arrived = False
        self._context: BrowserContext | None = None
        self.changed = asyncio.Event()
        # For requests that belong to someone else in the same context.
        self.ignores: Callable[[Request], bool] = lambda request: False

    def watch(self, context: BrowserContext) -> None:
        self.abandon("the browser was restarted")
        self._context = context
        context.on("request", self._on_request)
        context.on("response", self._on_response)
        context.on("requestfinished", self._on_finished)
        context.on("requestfailed", self._on_failed)

    def stop_watching(self) -> None:
        assert self._context
        self._context.remove_listener("request", self._on_request)
        self._context.remove_listener("response", self._on_response)
        self._context.remove_listener("requestfinished", self._on_finished)
        self._context.remove_listener("requestfailed", self._on_failed)

    def write_off(self, request: Request) -> None:
        """It never leaves the browser."""
        if (exchange := self._open.get(request)) and exchange.kind != "read":
            exchange.kind = "beacon"

    def mark(self) -> int:
        """Starts a new action. Requests from here on are `since` the returned mark."""
        self._arrived = False
        return self._count

    def since(self, mark: int) -> list[Exchange]:
        recent = []
        for number, exchange in reversed(self._log):
            if number <= mark:
                break
            recent.append(exchange)
        return recent[::-1]

    @property
    def count(self) -> int:
        return self._count

    def navigated(self, frame: Frame) -> None:
        if frame.parent_frame is None and any(e.document and e.status for _, e in list(self._log)[-3:]):
            self._arrived = True

    def abandon(self, reason: str, *, reads_only: bool = False) -> None:
        for request, exchange in list(self._open.items()):
            if not (reads_only and (exchange.kind == "write" or exchange.document)):
                exchange.error = "" if exchange.status else reason
                self._finish(request)

    @property
    def navigating(self) -> bool:
        """While a tab waits for a new document, its old one answers no calls."""
        return any(e.document and not e.status and _is_top(request) for request, e in self._open.items())

    @property
    def busy(self) -> bool:
        now = time.monotonic()
        for exchange in self._open.values():
            if exchange.kind == "read" and not exchange.document and now - exchange.began > _LONG_POLL:
                self._long_polls.add(exchange.endpoint)
            elif exchange.kind in ("read", "write") and exchange.endpoint not in self._long_polls:
                return True
        return False

    def document(self, url: str) -> Exchange | None:
        """The request that loaded the document at `url`."""
        return self._documents.get("failed" if url.startswith("chrome-error:") else urldefrag(url).url)

    def last_address(self, mark: int) -> str:
        """The last page that was asked for by GET since the mark."""
        return next((e.url for e in reversed(self.since(mark)) if e.document and e.method == "GET"), "")

    def awaited_address(self) -> str:
        """The page that a tab has asked for by GET, and is still waiting for."""
        waiting = (e for request, e in self._open.items() if e.document and not e.status and _is_top(request))
        return next((e.url for e in waiting if e.method == "GET"), "")

    def failed_reads(self) -> list[Exchange]:
        """The scripts and data that the current page asked for in vain."""
        failed: dict[str, Exchange] = {}
        for _, exchange in list(self._log)[-100:]:
            if exchange.document:
                failed.clear()
            elif exchange.kind == "read" and exchange.finished:
                failed.pop(exchange.endpoint, None)
                gone = exchange.status == 404 and exchange.endpoint.endswith(".js")
                if gone or exchange.status >= 500 or exchange.status in (401, 429) or "CONNECTION" in exchange.error:
                    failed[exchange.endpoint] = exchange
        return list(failed.values())

    def note_polls(self, mark: int, urls: Sequence[str], direct: int) -> None:
        """The page says that its own timers sent these, and that the action itself sent `direct` others."""
        for url, count in Counter(urls).items():
            sent = [e for e in self.since(mark) if e.url == url and e.method != "GET"]
            bodies = Counter(e.body_digest for e in sent)
            # Where the action's write shares the address, the repeated body is the poll.
            for exchange in sorted(sent, key=lambda e: (bodies[e.body_digest], e.began))[-count:]:
                if exchange.kind == "write" and (direct or not acts(urlsplit(url).path)):
                    exchange.kind = "ambient"
            if count > 1 or mark == 0:
                self._polled.add(sent[0].endpoint if sent else "")
                for exchange in sent:
                    exchange.kind = "beacon" if exchange.kind == "ambient" else exchange.kind

    @contextlib.asynccontextmanager
    async def holding(self, forbids: Callable[[str, str], bool]) -> AsyncIterator[list[str]]:
        """Stops each write or page load that `forbids(method, url)`, and lists them."""
        held: list[str] = []

        async def screen(route: Route) -> None:
            request = route.request
            matters = kind_of(request) == "write" or (request.is_navigation_request() and _is_top(request))
            with contextlib.suppress(Error):
                if self.ignores(request) or not (matters and forbids(request.method, request.url)):
                    await route.fallback()
                    return
                held.append(f"{request.method} {urlsplit(request.url).path}")
                if exchange := self._open.get(request):
                    exchange.kind = "beacon"
                # No Content leaves the page as it is, where a failed navigation would replace it.
                await (route.fulfill(status=204) if request.is_navigation_request() else route.abort("blockedbyclient"))

        assert self._context
        await self._context.route("**/*", screen)
        try:
            yield held
        finally:
            with contextlib.suppress(Error, TimeoutError):
                await asyncio.wait_for(self._context.unroute("**/*", screen), 5)

    def _on_request(self, request: Request) -> None:
        if (request.method == "GET" and request.resource_type not in _WATCHED) or self.ignores(request):
            return
        exchange = Exchange(
            request.method, request.url, kind_of(request), request.is_navigation_request(), time.monotonic()
        )
        if exchange.kind == "write":
            exchange.body_digest = zlib.crc32(request.post_data_buffer or b"")
            # What a new page sends as it loads is its own business, unless its address names an action.
            if self._arrived and not exchange.document and not writes_on_arrival(request.url):
                exchange.kind = "read"
        self._count += 1
        self._log.append((self._count, exchange))
        self._open[request] = exchange
        self.changed.set()

    def _on_response(self, response: Response) -> None:
        request, headers = response.request, response.headers
        if not (exchange := self._open.get(request)):
            return
        exchange.status, exchange.retry_after = response.status, seconds_to_wait(headers.get("retry-after"))
        if 300 <= response.status < 400 and "location" in headers:
            exchange.location = urljoin(request.url, headers["location"])
            if response.status in (307, 308) and not lexicon.says(urlsplit(exchange.location).path, "sign_in"):
                exchange.kind = "read"
        elif (
            exchange.document and response.status != 204 and "attachment" not in headers.get("content-disposition", "")
        ):
            self._keep_document(urldefrag(request.url).url, exchange)
        if (
            exchange.kind in ("write", "ambient")
            and not exchange.location
            and (response.status >= 400 or not exchange.document)
        ):
            reader = asyncio.create_task(self._read_reply(response, exchange))
            self._readers.add(reader)
            reader.add_done_callback(self._readers.discard)
        elif exchange.kind == "write" or "event-stream" in headers.get("content-type", ""):
            self._finish(request)
        self.changed.set()

    async def _read_reply(self, response: Response, exchange: Exchange) -> None:
        with contextlib.suppress(Error, TimeoutError):
            exchange.reply = (await asyncio.wait_for(response.body(), 2))[:20000].decode(errors="replace")
        self._finish(response.request)

    def _on_finished(self, request: Request) -> None:
        exchange = self._open.get(request)
        if exchange and (exchange.kind not in ("write", "ambient") or exchange.location):
            self._finish(request)

    def _on_failed(self, request: Request) -> None:
        if not (exchange := self._open.get(request)):
            return
        if not exchange.status:
            exchange.error = request.failure or "failed"
            if exchange.document and "ERR_ABORTED" not in exchange.error:
                self._keep_document("failed", exchange)
        elif exchange.document and exchange.status >= 400:
            # Chromium shows its own page for an error that has no body.
            self._documents["failed"] = self._documents.get(urldefrag(request.url).url, exchange)
        self._finish(request)

    def _keep_document(self, key: str, exchange: Exchange) -> None:
        self._documents.pop(key, None)
        self._documents[key] = exchange
        if len(self._documents) > 200:
            del self._documents[next(iter(self._documents))]

    def _finish(self, request: Request) -> None:
        if exchange := self._open.pop(request, None):
            exchange.finished = True
            self.changed.set()

    def is_polling(self, exchange: Exchange) -> bool:
        return exchange.kind == "ambient" and exchange.endpoint in self._polled


def _is_top(request: Request) -> bool:
    try:
        return request.frame.parent_frame is None
    except Error:
        # A new tab has no frame yet.
        return True
