"""Decides how the browser learns that a TLS connection has ended, which decides whether it resends."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

from unstuck.agent.browser.wire import ReplyState, TlsStream


class Ending(Enum):
    # As it happened. Chromium resends whatever was waiting on the connection.
    PASS_ON = auto()
    # As a protocol error. Chromium fails whatever was waiting, and an idle connection is only discarded.
    FAIL = auto()
    # The browser may yet report a request or a reply that decides it.
    WAIT = auto()


@dataclass(frozen=True, slots=True)
class Drop:
    """What is known when the site has closed, or has sent what may be a close_notify."""

    has_closed: bool
    was_reset: bool
    # The browser has reported, for this site, a write with no reply, or any request with none.
    write_is_pending: bool
    any_is_pending: bool
    # The browser sent bytes so recently that it may not have reported their request yet.
    may_be_unreported: bool
    has_waited: bool


def ending_of(stream: TlsStream, drop: Drop) -> Ending:
    if not stream.is_used or not (drop.write_is_pending or drop.may_be_unreported):
        return Ending.PASS_ON
    follows_http1_reply = not stream.is_http2 and stream.reply is not ReplyState.AWAITED
    # Once a reply has begun, Chromium resends only after a reset. A close may be how the body ends.
    if follows_http1_reply and drop.was_reset:
        return Ending.FAIL
    if follows_http1_reply and (stream.reply is ReplyState.BEGUN or not drop.write_is_pending):
        return Ending.PASS_ON
    if not drop.has_closed:
        # Two bytes of data, such as a WebSocket's ping, look like a close_notify. More data would release them.
        return (Ending.PASS_ON if stream.may_be_websocket else Ending.FAIL) if drop.has_waited else Ending.WAIT
    if follows_http1_reply:
        return Ending.FAIL if drop.has_waited else Ending.WAIT
    # An idle connection is not kept waiting, or the browser might put the next write on it.
    looks_idle = stream.reply is not ReplyState.AWAITED and not drop.any_is_pending
    return Ending.FAIL if drop.write_is_pending or looks_idle or drop.has_waited else Ending.WAIT
