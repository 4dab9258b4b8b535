"""A local SOCKS5 proxy that stops Chromium from resending a write when a connection drops.

Chromium silently sends a request again if a connection that it counts as reused is closed or reset before the reply's
headers. It does not after a protocol error. So the relay passes all bytes through untouched, and turns a drop into a
protocol error where a write may be waiting for its reply.
"""

from __future__ import annotations

import asyncio
import functools
import os
import socket
import threading

from playwright.async_api import ProxySettings

from unstuck.agent.browser.pending_requests import PendingRequests
from unstuck.agent.browser.tunnel import Tunnel

# Chromium would connect to local addresses directly. The last rule forbids that, and outweighs those before it.
# Those are for `page.request`: behind a proxy, Node 26 hangs up on a TLS handshake that is answered at once.
_BYPASS = "localhost,127.0.0.1,[::1],<-loopback>"


@functools.cache
def _relay_loop() -> asyncio.AbstractEventLoop:
    """One thread serves all relays. The caller's loop would not do, as it stands still while a sync script sleeps."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="unstuck-relay", daemon=True).start()
    return loop


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_relay_loop.cache_clear)


class Relay:
    """Listens on a free port of 127.0.0.1, for one context, which must be given to `requests.watch`."""

    def __init__(self) -> None:
        # asyncio sets TCP_NODELAY only on sockets that name their protocol.
        listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
        listener.bind(("127.0.0.1", 0))
        # Connections queue from here on, so nobody waits for the thread to start.
        listener.listen()
        self.proxy = ProxySettings(server=f"socks5://127.0.0.1:{listener.getsockname()[1]}", bypass=_BYPASS)
        self.requests = PendingRequests()
        self._closed, self._loop = asyncio.Event(), _relay_loop()
        self._serving = asyncio.run_coroutine_threadsafe(self._serve(listener), self._loop)

    def close(self) -> None:
        self.requests.close()
        self._loop.call_soon_threadsafe(self._closed.set)

    async def _serve(self, listener: socket.socket) -> None:
        tunnels: set[Tunnel] = set()
        server = await self._loop.create_server(lambda: Tunnel(self.requests, tunnels), sock=listener)
        await self._closed.wait()
        server.close()
        for tunnel in list(tunnels):
            tunnel.browser.abort()
