"""The server's side of a SOCKS5 handshake (RFC 1928): CONNECT only, with no authentication."""

from __future__ import annotations

import ipaddress

from unstuck.agent.browser.pending_requests import Address

NO_AUTHENTICATION = b"\x05\x00"
CONNECTED, FAILED, REFUSED = (bytes([5, code, 0, 1]) + bytes(6) for code in (0, 1, 5))
_CONNECT, _BY_NAME = b"\x05\x01\x00", 3
# Chromium gives every host by name. Playwright's own `request` client gives IPv4 and IPv6 addresses as such.
_ADDRESS_SIZES = {1: 4, 4: 16}


def is_whole_greeting(message: bytes) -> bool:
    """Raises ValueError for another protocol."""
    if message[0] != 5:
        raise ValueError("not SOCKS5")
    return len(message) > 1 and len(message) >= 2 + message[1]


def destination(message: bytes) -> Address | None:
    """None while the request is incomplete. Raises ValueError for one that is not supported."""
    if len(message) < 5:
        return None
    kind, port = message[3], int.from_bytes(message[-2:])
    if not message.startswith(_CONNECT) or kind not in (_BY_NAME, *_ADDRESS_SIZES):
        raise ValueError("not a CONNECT request")
    if len(message) < 6 + _ADDRESS_SIZES.get(kind, 1 + message[4]):
        return None
    host = message[5:-2].decode().strip("[]") if kind == _BY_NAME else str(ipaddress.ip_address(message[4:-2]))
    return host, port
