"""Turns the errors that the relay causes in Chromium back into those of a direct connection."""

from __future__ import annotations

import errno
import re
import socket
import time
from collections import deque
from typing import NamedTuple

from unstuck.agent.browser.pending_requests import Address, address_of

_NOT_CONNECTED = re.compile(r"ERR_SOCKS_CONNECTION_\w+")
_INJECTED = re.compile(r"ERR_RESPONSE_HEADERS_MULTIPLE_CONTENT_LENGTH|ERR_SSL_PROTOCOL_ERROR|ERR_SSL_BAD_RECORD_MAC\w*")
_BY_ERRNO: dict[int | None, str] = {
    errno.ECONNREFUSED: "ERR_CONNECTION_REFUSED",
    errno.ETIMEDOUT: "ERR_CONNECTION_TIMED_OUT",
}
_RECENT = 120.0


class _Failure(NamedTuple):
    address: Address
    shown_as: re.Pattern[str]
    cause: str
    at: float


# Shared by all relays, since what happened at an address does not depend on the context that saw it.
_failures: deque[_Failure] = deque(maxlen=256)


def note_not_connected(address: Address, error: Exception) -> None:
    if isinstance(error, OSError) and not isinstance(error, socket.gaierror):
        # For a host with several addresses, asyncio gives the error numbers only in its message.
        causes = (cause for number, cause in _BY_ERRNO.items() if error.errno == number or f" {number}]" in str(error))
        cause = next(causes, "ERR_ADDRESS_UNREACHABLE")
    else:
        cause = "ERR_NAME_NOT_RESOLVED"
    _failures.append(_Failure(address, _NOT_CONNECTED, cause, time.monotonic()))


def note_dropped(address: Address, *, was_reset: bool) -> None:
    cause = "ERR_CONNECTION_RESET" if was_reset else "ERR_CONNECTION_CLOSED"
    _failures.append(_Failure(address, _INJECTED, cause, time.monotonic()))


def with_true_cause(message: str, url: str = "") -> str:
    """Rewrites Chromium's error if the relay caused it. Without the request's `url`, the latest cause is taken."""
    for failure in reversed(_failures.copy()):
        is_recent = time.monotonic() - failure.at < _RECENT
        if is_recent and failure.shown_as.search(message) and (not url or failure.address == address_of(url)):
            return failure.shown_as.sub(failure.cause, message)
    return message
