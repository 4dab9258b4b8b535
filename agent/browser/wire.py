"""What the relay can tell about a connection from its bytes, without decrypting or changing them."""

from __future__ import annotations

import re
from enum import Enum, auto

from unstuck.core.safety.outgoing import SAFE_METHODS

# Chromium fails a request on these, and does not retry it. Bare garbage would pass for an HTTP/0.9 reply on port 80.
MALFORMED_HEAD = b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n"
CORRUPT_RECORD = b"\x17\x03\x03\x00\x40" + bytes(0x40)

_REQUEST_LINE = re.compile(rb"([A-Za-z-]{3,20}) /")
_CHANGE_CIPHER_SPEC, _ALERT, _HANDSHAKE, _DATA = range(20, 24)
_HEADER = 5
# TLS 1.3 disguises an alert as data: two bytes, the real content type, and a 16-byte tag.
_ALERTS = (bytes([_ALERT]), b"\x17\x03\x03\x00\x13")
# The ALPN extension with only HTTP/1.1, which is what Chromium offers for a WebSocket.
_ONLY_HTTP1 = b"\x00\x10\x00\x0b\x00\x09\x08http/1.1"
# In bytes. HTTP/2's preface and a handshake's last message are shorter, an HTTP/1.1 request and a ClientHello longer.
_SHORT = 160
_LONG = 16384
# HTTP/2's control frames are shorter than the first, and all of a server's session tickets than the second.
_CONTROL_FRAME, _TICKETS = 47, 2048
# The record of an HTTP/2 PING: on TLS 1.2 with ChaCha20, on TLS 1.3, and on TLS 1.2 with AES-GCM.
_PING_SIZES = (38, 39, 46)


class ReplyState(Enum):
    """Of the last request on a connection."""

    AWAITED = auto()
    # Bytes have come since, but they may be TLS session tickets, or belong to another HTTP/2 stream.
    UNCLEAR = auto()
    BEGUN = auto()


def is_tls(first_bytes: bytes) -> bool:
    return first_bytes[0] == _HANDSHAKE


def names_a_write(request_line: bytes) -> bool:
    return request_line[: request_line.index(b" ")].decode() not in SAFE_METHODS


class PlainStream:
    """HTTP/1.1 in the clear. Chromium does not pipeline, so requests and replies alternate."""

    def __init__(self) -> None:
        self.reply = ReplyState.BEGUN
        self.is_used = False
        # Of the last request.
        self.is_write = self.awaits_headers = False

    def starts_request(self, data: bytes) -> bool:
        return self.reply is ReplyState.BEGUN and bool(_REQUEST_LINE.match(data))

    def sent(self, data: bytes) -> None:
        if self.starts_request(data):
            self.reply, self.awaits_headers, self.is_used = ReplyState.AWAITED, True, True
            self.is_write = names_a_write(data)

    def received(self, data: bytes) -> bytes:
        self.reply = ReplyState.BEGUN
        self.awaits_headers = self.awaits_headers and b"\r\n\r\n" not in data
        return data


class _Records:
    """Splits one direction of a TLS stream into whole records."""

    def __init__(self) -> None:
        self._partial = b""

    def feed(self, data: bytes) -> list[bytes]:
        data, start, records = self._partial + data, 0, []
        while (end := start + _HEADER + int.from_bytes(data[start + 3 : start + _HEADER])) <= len(data):
            records.append(data[start:end])
            start = end
        self._partial = data[start:]
        return records


class TlsStream:
    """TLS, of which only the records' types and lengths show."""

    def __init__(self) -> None:
        self.reply = ReplyState.AWAITED
        # Whether the browser has sent more than the handshake.
        self.is_used = False
        self.is_http2 = self.may_be_websocket = False
        # Whether the browser has sent what may be an HTTP/2 PING, and nothing has come since.
        self.awaits_pong = False
        self._outgoing, self._incoming = _Records(), _Records()
        self._is_encrypting = self._has_shaken_hands = False
        self._sent = self._received = 0
        # The last record, if it may be a close_notify. Chromium takes that for a close, and resends.
        self._held = b""

    @property
    def is_holding(self) -> bool:
        return bool(self._held)

    def starts_request(self, data: bytes) -> bool:
        """Whether these bytes, which follow a pause, begin an HTTP/1.1 request. HTTP/2's preface follows none."""
        is_http1 = self._has_shaken_hands and not (self.is_http2 or self.may_be_websocket)
        # Session tickets may come in the middle of a long first upload, and are no reply to it.
        has_reply = self.reply is ReplyState.BEGUN or (self.reply is ReplyState.UNCLEAR and self._sent < _LONG)
        return is_http1 and (has_reply or not self.is_used) and len(data) > _SHORT

    def sent(self, data: bytes) -> None:
        self._sent += len(data)
        for record in self._outgoing.feed(data):
            if not self._has_shaken_hands:
                self._follow_handshake(record)
                continue
            if not self.is_used:
                self.is_used, self.is_http2 = True, len(record) < _SHORT
            self.awaits_pong |= self.is_http2 and len(record) in _PING_SIZES
            if not self.is_http2 or len(record) >= _CONTROL_FRAME:
                self.reply = ReplyState.AWAITED

    def received(self, data: bytes) -> bytes:
        """Returns the bytes to pass on: only whole records, so that a corrupt one can follow at any time."""
        records = self._incoming.feed(data)
        self.awaits_pong = False
        if not (records and self.is_used):
            return b"".join(records)
        earlier, self._held = self._held, records.pop() if records[-1].startswith(_ALERTS) else b""
        for record in records:
            self._note_reply(record)
        return b"".join((earlier, *records))

    def release(self) -> bytes:
        held, self._held = self._held, b""
        return held

    def _follow_handshake(self, record: bytes) -> None:
        """It ends with the first record after ChangeCipherSpec, unless that is a second ClientHello."""
        is_hello = record[0] == _HANDSHAKE and len(record) > _SHORT
        self.may_be_websocket |= is_hello and _ONLY_HTTP1 in record
        self._has_shaken_hands = record[0] == _DATA or (self._is_encrypting and not is_hello)
        self._is_encrypting |= record[0] == _CHANGE_CIPHER_SPEC

    def _note_reply(self, record: bytes) -> None:
        self._received += len(record)
        if not self.is_http2:
            self.reply = ReplyState.BEGUN if self._received > _TICKETS else ReplyState.UNCLEAR
        elif len(record) >= _CONTROL_FRAME:
            self.reply = ReplyState.UNCLEAR


Stream = PlainStream | TlsStream
