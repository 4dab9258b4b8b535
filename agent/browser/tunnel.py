"""One connection from the browser, through the relay, to a site."""

from __future__ import annotations

import asyncio
import contextlib
import socket
import struct
import time
from typing import cast

from unstuck.agent.browser import relay_errors, socks
from unstuck.agent.browser.drops import Drop, Ending, ending_of
from unstuck.agent.browser.pending_requests import Address, PendingRequests
from unstuck.agent.browser.wire import (
    CORRUPT_RECORD,
    MALFORMED_HEAD,
    PlainStream,
    ReplyState,
    Stream,
    TlsStream,
    is_tls,
    names_a_write,
)

# How long after its last bytes a closed TLS connection is kept open, for the browser to report what it sent and got.
_HOLD, _POLL = 1.5, 0.02
# A site may close a connection that has idled this long at any moment, and a write that crossed the close is in doubt.
_STALE_AFTER = 0.8
# Chromium resends from an unused connection only if it was a spare one. Only its age shows that, so this is ample.
_SPARE_STALE_AFTER = 4.0
# How long a request on a stale TLS connection is kept back, for the browser to report its method.
_REPORTED_WITHIN = 0.5
# Chromium sends a PING with a request after 10 s of silence, and resends the request if 10 s more go by in silence.
_PINGS_AFTER, _PONG_WITHIN = 9.9, 9.0
# As in Chromium, so that a router does not forget an idle connection.
_KEEP_ALIVE = 45


class Tunnel(asyncio.Protocol):
    """The browser's side. It passes bytes both ways, and decides how the browser learns that the site has closed."""

    browser: asyncio.Transport

    def __init__(self, requests: PendingRequests, tunnels: set[Tunnel]) -> None:
        self._requests, self._tunnels = requests, tunnels
        self._address: Address = ("", 0)
        self._handshake, self._is_greeted = b"", False
        self._connecting: asyncio.Task[None] | None = None
        self._site: asyncio.Transport | None = None
        self._stream: Stream | None = None
        self._sent_at = self._received_at = 0.0
        self._site_has_closed = self._was_reset = self._is_over = False
        self._timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.browser = cast(asyncio.Transport, transport)
        self._tunnels.add(self)

    def data_received(self, data: bytes) -> None:
        if not self._site:
            self._negotiate(data)
        elif not (self._site_has_closed or self._is_over):
            self._forward(self._site, data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._is_over = True
        self._tunnels.discard(self)
        if self._connecting:
            self._connecting.cancel()
        if self._site:
            self._site.close()

    def pause_writing(self) -> None:
        if self._site:
            self._site.pause_reading()

    def resume_writing(self) -> None:
        if self._site:
            self._site.resume_reading()

    def site_connected(self, site: asyncio.Transport) -> None:
        self._site, self._received_at = site, time.monotonic()
        self.browser.write(socks.CONNECTED)
        _keep_alive(site)

    def site_sent(self, data: bytes) -> None:
        if self._is_over:
            return
        self._received_at = time.monotonic()
        self.browser.write(self._stream.received(data) if self._stream else data)
        if isinstance(self._stream, TlsStream) and self._stream.is_holding:
            self._end_tls(self._stream)

    def site_closed(self, *, was_reset: bool) -> None:
        if self._is_over or self._site_has_closed:
            return
        self._site_has_closed, self._was_reset = True, was_reset
        # The rest of an upload is read and discarded: the browser would resend if it could not finish.
        self.browser.resume_reading()
        if isinstance(stream := self._stream, TlsStream):
            self._end_tls(stream)
        elif not (stream and stream.awaits_headers and (stream.is_write or self._requests.reads_are_writes())):
            self._close(reset=was_reset)
        elif stream.reply is ReplyState.AWAITED:
            self._fail_with(MALFORMED_HEAD)
        else:
            # Chromium also resends after a reset in the middle of the headers, but not after a close.
            self._close(reset=False)

    def _negotiate(self, data: bytes) -> None:
        self._handshake += data
        try:
            if not self._is_greeted:
                if socks.is_whole_greeting(self._handshake):
                    self._handshake, self._is_greeted = b"", True
                    self.browser.write(socks.NO_AUTHENTICATION)
            elif self._connecting:
                self.browser.abort()
            elif address := socks.destination(self._handshake):
                self._address, self._connecting = address, asyncio.create_task(self._connect(*address))
        except ValueError:
            self.browser.abort()

    async def _connect(self, host: str, port: int) -> None:
        # Chromium resolves these names itself, and the system may not know them.
        host = "localhost" if host.rstrip(".").rpartition(".")[2] == "localhost" else host
        # Racing a name's addresses costs two more tasks, which an IPv4 address does not need.
        delay = None if host.replace(".", "").isdigit() else 0.3
        try:
            await asyncio.get_running_loop().create_connection(
                lambda: _SiteSide(self), host, port, happy_eyeballs_delay=delay
            )
        except (OSError, ValueError) as error:
            relay_errors.note_not_connected(self._address, error)
            self.browser.write(socks.REFUSED if isinstance(error, ConnectionRefusedError) else socks.FAILED)
            self.browser.close()

    def _forward(self, site: asyncio.Transport, data: bytes) -> None:
        stream = self._stream = self._stream or (TlsStream() if is_tls(data) else PlainStream())
        now = time.monotonic()
        idle = now - max(self._received_at, self._sent_at)
        if idle > (_STALE_AFTER if stream.is_used else _SPARE_STALE_AFTER) and stream.starts_request(data):
            self._send_unless_write(site, stream, data, now + _REPORTED_WITHIN)
        else:
            self._send(site, stream, data)

    def _send_unless_write(self, site: asyncio.Transport, stream: Stream, data: bytes, deadline: float) -> None:
        """None of the request has left, so here the browser's resend is safe. It takes a fresher connection."""
        if self._site_has_closed or self._is_over:
            return
        now, requests = time.monotonic(), self._requests
        if isinstance(stream, PlainStream):
            is_write = names_a_write(data) or requests.reads_are_writes()
        elif requests.has_any(self._address) or now > deadline:
            is_write = requests.has_write(self._address, now)
        else:
            self.browser.pause_reading()
            asyncio.get_running_loop().call_later(0.002, self._send_unless_write, site, stream, data, deadline)
            return
        self.browser.resume_reading()
        if is_write:
            self._close(reset=False)
        else:
            self._send(site, stream, data)

    def _send(self, site: asyncio.Transport, stream: Stream, data: bytes) -> None:
        self._sent_at = now = time.monotonic()
        stream.sent(data)
        site.write(data)
        if now - self._received_at > _PINGS_AFTER and isinstance(stream, TlsStream) and stream.awaits_pong:
            asyncio.get_running_loop().call_later(_PONG_WITHIN, self._check_pong, now)

    def _check_pong(self, pinged_at: float) -> None:
        if self._is_over or self._received_at > pinged_at:
            return
        if self._requests.has_write(self._address, self._sent_at) or self._requests.may_be_unreported(pinged_at):
            self._fail_with(CORRUPT_RECORD)

    def _end_tls(self, stream: TlsStream) -> None:
        if self._timer:
            self._timer.cancel()
        if self._is_over or not (self._site_has_closed or stream.is_holding):
            return
        drop = Drop(
            self._site_has_closed,
            self._was_reset,
            # This is read first: a request that is reported between the two reads must count in one of them.
            may_be_unreported=self._requests.may_be_unreported(self._sent_at),
            write_is_pending=self._requests.has_write(self._address, self._sent_at),
            any_is_pending=self._requests.has_any(self._address),
            has_waited=time.monotonic() > max(self._sent_at, self._received_at) + _HOLD,
        )
        match ending_of(stream, drop):
            case Ending.WAIT:
                self._timer = asyncio.get_running_loop().call_later(_POLL, self._end_tls, stream)
            case Ending.FAIL:
                self._fail_with(CORRUPT_RECORD)
            case Ending.PASS_ON:
                self.browser.write(stream.release())
                if self._site_has_closed:
                    self._close(reset=self._was_reset)

    def _fail_with(self, error: bytes) -> None:
        """The browser is left to close the connection, as a reset from here could overtake these bytes."""
        self._is_over = True
        relay_errors.note_dropped(self._address, was_reset=self._was_reset)
        self.browser.write(error)
        self.browser.resume_reading()
        if self._site:
            self._site.abort()

    def _close(self, *, reset: bool) -> None:
        """A reset stays one, or a body that was cut short would pass for one that ends with the connection."""
        self._is_over = True
        if reset:
            with contextlib.suppress(OSError):
                linger = struct.pack("ii", 1, 0)
                self.browser.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
        self.browser.close()


def _keep_alive(site: asyncio.Transport) -> None:
    connection = site.get_extra_info("socket")
    with contextlib.suppress(OSError):
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        # macOS has its own name for the first.
        for name in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL"):
            if hasattr(socket, name):
                connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), _KEEP_ALIVE)


class _SiteSide(asyncio.Protocol):
    def __init__(self, tunnel: Tunnel) -> None:
        self._tunnel = tunnel

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._tunnel.site_connected(cast(asyncio.Transport, transport))

    def data_received(self, data: bytes) -> None:
        self._tunnel.site_sent(data)

    def eof_received(self) -> None:
        self._tunnel.site_closed(was_reset=False)

    def connection_lost(self, exc: Exception | None) -> None:
        self._tunnel.site_closed(was_reset=exc is not None)

    def pause_writing(self) -> None:
        self._tunnel.browser.pause_reading()

    def resume_writing(self) -> None:
        self._tunnel.browser.resume_reading()
