"""A TCP proxy on loopback that makes a site seem far away."""

from __future__ import annotations

import asyncio
import contextlib
import threading
import time
from collections.abc import Iterator
from functools import partial

ROUND_TRIP, HANDSHAKE = 0.03, 0.09


async def _delayed_copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Each piece is held for half a round trip, and does not hold up the next."""
    pieces: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

    async def deliver() -> None:
        with contextlib.closing(writer):
            while True:
                due, piece = await pieces.get()
                await asyncio.sleep(due - time.monotonic())
                if not piece:
                    return
                writer.write(piece)

    delivering = asyncio.create_task(deliver())
    with contextlib.suppress(OSError):
        while piece := await reader.read(65536):
            pieces.put_nowait((time.monotonic() + ROUND_TRIP / 2, piece))
    pieces.put_nowait((0, b""))
    await delivering


async def _forward(port: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    await asyncio.sleep(HANDSHAKE)
    from_site, to_site = await asyncio.open_connection("127.0.0.1", port)
    await asyncio.gather(_delayed_copy(reader, to_site), _delayed_copy(from_site, writer))


@contextlib.contextmanager
def far_away(port: int) -> Iterator[int]:
    """Yields the port that leads to `port`."""
    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(partial(_forward, port), "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        yield server.sockets[0].getsockname()[1]
    finally:
        loop.call_soon_threadsafe(server.close)
