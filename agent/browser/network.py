"""Watches every request, and keeps what is known of its reply."""

from __future__ import annotations

import asyncio
import re
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from urllib.parse import urldefrag, urlsplit
from weakref import WeakKeyDictionary

from playwright.async_api import BrowserContext, Error, Frame, Request, Response

from unstuck.agent.browser.connections import failure_of
from unstuck.agent.browser.listeners import with_signature
from unstuck.core.safety.outgoing import LARGEST_BODY, Outgoing
from unstuck.core.safety.protocols.reading import decode
from unstuck.core.safety.protocols.redirects import is_http_redirect
from unstuck.core.safety.replies import Exchange
from unstuck.core.safety.write_detector import WriteDetector

_WATCHED = frozenset({"document", "xhr", "fetch", "script"})
_PARTS = frozenset({"stylesheet", "script", "image", "font", "xhr", "fetch"})
_STREAMS = re.compile(r"socket\.io|sockjs|signalr|cometd|long-?poll|/poll|/events?$|/stream$|/subscribe$")
# Seconds to wait for a reply's body. A short one comes with its headers, unless nobody reads it, as in a worker.
_WAIT_FOR_BODY, _WAIT_FOR_SHORT_BODY, _SHORT_BODY = 20.0, 2.0, 100_000


class Network:
    def __init__(self) -> None:
        # A read that takes more seconds than this is taken for a long poll.
        self.long_poll = 30.0
        self._log: deque[tuple[int, Exchange]] = deque(maxlen=2000)
        self._open: dict[Request, Exchange] = {}
        self._documents: dict[str, Exchange] = {}
        # The writes, and their hops, that the browser is about to follow.
        self._redirected: WeakKeyDictionary[Request, Exchange] = WeakKeyDictionary()
        self._held: deque[tuple[str, str]] = deque(maxlen=50)
        self._long_polls: set[str] = set()
        self._readers: dict[Request, asyncio.Task[None]] = {}
        self._count = 0
        # The current document has had no input yet.
        self._arrived = False
        self._context: BrowserContext | None = None
        self.changed = asyncio.Event()
        self.detector = WriteDetector()
        # What the task has entered. A request that carries it is never taken for a poll.
        self.values: tuple[str, ...] = ()
        self.on_write: Callable[[Exchange], None] = lambda exchange: None
        # Given the address and the resource type of a part of the page that could not be loaded.
        self.on_lost: Callable[[str, str], None] = lambda url, resource: None
        # Nothing stops the browser's own resend of a write.
        self.browser_may_resend = False
        # For requests that belong to someone else in the same context.
        self.ignores: Callable[[Request], bool] = lambda request: False
        self.on_document: Callable[[Response], None] = lambda response: None
        self.on_end: Callable[[Request], None] = lambda request: None
        self._listeners = {
            "request": with_signature(self._on_request),
            "response": with_signature(self._on_response),
            "requestfinished": with_signature(self._on_finished),
            "requestfailed": with_signature(self._on_failed),
        }

    def watch(self, context: BrowserContext) -> None:
        self.abandon("the browser was restarted")
        self._context = context
        for event, listener in self._listeners.items():
            context.on(event, listener)  # type: ignore[call-overload]

    def stop_watching(self) -> None:
        assert self._context
        for event, listener in self._listeners.items():
            self._context.remove_listener(event, listener)

    def write_off(self, request: Request) -> None:
        """It never leaves the browser."""
        if (exchange := self._open.get(request)) and exchange.kind != "read":
            exchange.kind = "noise"

    def mark(self) -> int:
        """Starts a new action. Requests from here on are `since` the returned mark."""
        self.note_input()
        return self._count

    def note_input(self) -> None:
        self._arrived = False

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
        return any(e.document and not e.status and is_top(request) for request, e in self._open.items())

    @property
    def busy(self) -> bool:
        return any(map(self._is_awaited, self._open.values()))

    @property
    def has_open_request(self) -> bool:
        """Unlike `busy`, it counts polls and streams."""
        return bool(self._open)

    def is_busy_since(self, mark: int) -> bool:
        return any(not each.finished and self._is_awaited(each) for each in self.since(mark))

    def _is_awaited(self, exchange: Exchange) -> bool:
        if exchange.kind != "read" or exchange.document:
            return exchange.kind in ("read", "write")
        if time.monotonic() - exchange.began > self.long_poll:
            self._long_polls.add(exchange.endpoint)
        return not exchange.polled and exchange.endpoint not in self._long_polls

    def loads_script(self, page_url: str) -> bool:
        """Whether a script of the page's own site is on its way."""
        site = urlsplit(page_url).netloc
        scripts = (each for each in self._open.values() if each.request.resource == "script" and not each.polled)
        return any(urlsplit(each.url).netloc == site for each in scripts)

    def note_polled(self, urls: Sequence[str]) -> None:
        for exchange in self._open.values() if urls else ():
            exchange.polled |= exchange.url in urls

    @property
    def awaits_write(self) -> bool:
        return any(exchange.kind == "write" for exchange in self._open.values())

    def document(self, url: str) -> Exchange | None:
        """The request that loaded the document at `url`."""
        return self._documents.get("failed" if url.startswith("chrome-error:") else urldefrag(url).url)

    def last_address(self, mark: int) -> str:
        """The last page that was asked for by GET since the mark."""
        return next((e.url for e in reversed(self.since(mark)) if e.document and e.method == "GET"), "")

    def awaited_address(self) -> str:
        """The page that a tab has asked for by GET, and is still waiting for."""
        waiting = (e for request, e in self._open.items() if e.document and not e.status and is_top(request))
        return next((e.url for e in waiting if e.method == "GET"), "")

    def failed_reads(self, *, refused_too: bool = False) -> list[Exchange]:
        """The scripts and data that the current page asked for in vain. A healthy page may expect a 4xx."""
        failed: dict[str, Exchange] = {}
        for _, exchange in list(self._log)[-100:]:
            if exchange.document:
                failed.clear()
            elif exchange.kind == "read" and (exchange.finished or exchange.status >= 400):
                failed.pop(exchange.endpoint, None)
                gone = exchange.status >= 400 and (refused_too or exchange.endpoint.endswith(".js"))
                broke = re.search("CONNECTION|EMPTY_RESPONSE|INCOMPLETE|MISMATCH|TIMED_OUT", exchange.error)
                if gone or broke or exchange.status >= 500 or exchange.status in (401, 429):
                    failed[exchange.endpoint] = exchange
        return list(failed.values())

    def failed_on_load(self, write: Exchange) -> bool:
        """Whether the page sent to the same address by itself, and has got no other answer than this error."""
        earlier = [each for _, each in self._log if each.endpoint == write.endpoint and each.status]
        is_broken = all(each.status == write.status for each in earlier)
        return is_broken and any(
            each.kind in ("read", "noise") and self.detector.was_unprompted(each.request) for each in earlier
        )

    def note_polls(self, mark: int, polls: Sequence[str], flushes: Sequence[str] = (), direct: int = 0) -> None:
        """The page's repeating timers sent to these addresses, and the action itself sent `direct` other requests.

        A timer that had ticked without sending is flushing a queue, which may hold the action's write.
        """
        for url, count in Counter(polls).items():
            sent = [each for each in self.since(mark) if each.url == url and each.method != "GET"]
            bodies = Counter(each.request.body for each in sent)
            # Where the action's write shares the address, the repeated body is the poll.
            for exchange in sorted(sent, key=lambda each: (bodies[each.request.body], each.began))[-count:]:
                if exchange.request.carries_any(self.values):
                    continue
                if exchange.kind == "read" or (count > 1 and url not in flushes):
                    self.detector.note_unprompted(exchange.request, repeats=True)
                    exchange.kind = "noise"
                elif exchange.kind == "write" and (direct or url not in flushes):
                    exchange.kind = "ambient"

    def note_idle_polls(self, mark: int, polls: Sequence[str]) -> None:
        """Repeating timers sent these before the action, so the same requests after it are not its writes."""
        if not polls:
            return
        for number, exchange in list(self._log)[-100:]:
            if (
                number <= mark
                and exchange.url in polls
                and exchange.kind in ("read", "ambient")
                and exchange.method != "GET"
            ):
                self.detector.note_unprompted(exchange.request, repeats=True)
        for exchange in self.since(mark):
            if self.detector.is_poll(exchange.request) and not exchange.request.carries_any(self.values):
                exchange.kind = "noise"

    def kind_of(self, request: Outgoing) -> str:
        # A beacon that leaves with the page is sent whatever made the page leave.
        unprompted = self._arrived or (request.resource == "ping" and self.navigating)
        return self.detector.kind_of(request, on_load=unprompted, values=self.values)

    def is_open(self, request: Outgoing) -> bool:
        return any((each.method, each.url) == (request.method, request.url) for each in self._open.values())

    def note_held(self, request: Outgoing) -> None:
        """Playwright may report the request before or after the firewall has held it."""
        self._held.append((request.method, request.url))

    def _was_held(self, request: Request, exchange: Exchange) -> bool:
        if (key := (exchange.method, exchange.url)) not in self._held:
            return False
        self._held.remove(key)
        exchange.kind = "noise"
        self._finish(request)
        return True

    def _on_request(self, request: Request) -> None:
        sent = outgoing(request)
        if (sent.method == "GET" and sent.resource not in _WATCHED) or self.ignores(request):
            return
        document = sent.resource != "script" and request.is_navigation_request()
        kind = "noise" if _is_stream(sent) else self.kind_of(sent)
        exchange = Exchange(sent.method, sent.url, kind, document, time.monotonic(), sent)
        if self._redirected and (earlier := request.redirected_from) and earlier in self._redirected:
            self._redirected.pop(earlier).hop, exchange.is_hop = exchange, True
        self._count += 1
        self._log.append((self._count, exchange))
        self._open[request] = exchange
        if kind == "write":
            self.on_write(exchange)
        self.changed.set()

    def _on_response(self, response: Response) -> None:
        request, status = response.request, response.status
        if status >= 400:
            self._note_lost(request)
        if not (exchange := self._open.get(request)) or (status == 204 and self._was_held(request, exchange)):
            return
        exchange.note_headers(status, headers := response.headers)
        if exchange.document:
            self.on_document(response)
        if is_http_redirect(status, headers):
            # With these the browser sends the same request to the new address, and that one is the write.
            if status in (307, 308):
                exchange.kind = "read"
            if exchange.is_judged:
                self._redirected[request] = exchange
        else:
            if exchange.document and status != 204 and "attachment" not in headers.get("content-disposition", ""):
                self._keep_document(urldefrag(request.url).url, exchange)
            self._take_body(response, exchange)
        self.changed.set()

    def _take_body(self, response: Response, exchange: Exchange) -> None:
        is_endless = "event-stream" in response.headers.get("content-type", "")
        # A document that is no error is judged by what the tab shows.
        if exchange.is_judged and not is_endless and (response.status >= 400 or not exchange.document):
            self._readers[response.request] = asyncio.create_task(self._read_reply(response, exchange))
        elif exchange.kind == "write" or is_endless:
            self._finish(response.request)

    async def _read_reply(self, response: Response, exchange: Exchange) -> None:
        request, headers = response.request, response.headers
        length = headers.get("content-length", "")
        is_short = length.isdecimal() and int(length) < _SHORT_BODY
        try:
            body = await asyncio.wait_for(response.body(), _WAIT_FOR_SHORT_BODY if is_short else _WAIT_FOR_BODY)
            exchange.note_body(decode(body, headers.get("content-type", "")))
        except TimeoutError:
            exchange.error = exchange.error or ("" if is_short else "it did not end")
        except Error:
            # The browser keeps no body once the page has left, and none of an opaque reply.
            pass
        finally:
            del self._readers[request]
            self._finish(request)

    def _on_finished(self, request: Request) -> None:
        if request not in self._readers:
            self._finish(request)
        self.on_end(request)

    def _note_lost(self, request: Request) -> None:
        if request.method == "GET" and request.resource_type in _PARTS and not self.ignores(request):
            self.on_lost(request.url, request.resource_type)

    def _on_failed(self, request: Request) -> None:
        self.on_end(request)
        # Leaving a page aborts what it was loading.
        if "ERR_ABORTED" not in (request.failure or ""):
            self._note_lost(request)
        if not (exchange := self._open.get(request)) or self._was_held(request, exchange):
            return
        if not exchange.status:
            exchange.error = failure_of(request, may_be_resent=self.browser_may_resend)
            if exchange.document and "ERR_ABORTED" not in exchange.error:
                self._keep_document("failed", exchange)
        elif not exchange.document and exchange.is_judged:
            exchange.error = request.failure or ""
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


def outgoing(request: Request) -> Outgoing:
    if request.method == "GET":
        return Outgoing("GET", request.url, resource=request.resource_type)
    body, content_type = request.post_data_buffer or b"", request.headers.get("content-type", "")
    return Outgoing(request.method, request.url, body[:LARGEST_BODY], content_type, request.resource_type)


def _is_stream(request: Outgoing) -> bool:
    """It is not waited for."""
    return request.method == "GET" and not request.is_document and bool(_STREAMS.search(request.path))


def is_top(request: Request) -> bool:
    try:
        return request.frame.parent_frame is None
    except Error:
        # A new tab has no frame yet.
        return True
