"""gRPC-Web, which answers 200 and gives its own status in a header, or in a trailer at the end of the body."""

from __future__ import annotations

import base64
import re
from urllib.parse import unquote

from unstuck.core.safety.protocols.reading import Meaning, RawReply, ReplyReading, message_in

# With any other code, the call may have been carried out.
_MEANINGS = {
    "0": Meaning.ACCEPTED,
    "8": Meaning.THROTTLED,
    "16": Meaning.SIGNED_OUT,
    **dict.fromkeys(("3", "5", "6", "7", "9", "11", "12"), Meaning.REJECTED),
}
_TRAILER = re.compile(r"(grpc-(?:status|message)): *([^\r\n]*)", re.IGNORECASE)
# Each frame is encoded by itself, with its own padding.
_BASE64 = re.compile(r"(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{3}=|[A-Za-z0-9+/]{2}==)?")


def read(reply: RawReply) -> ReplyReading | None:
    if not (kind := reply.headers.get("content-type", "").lower()).startswith("application/grpc-web"):
        return None
    body = (
        b"".join(map(base64.b64decode, _BASE64.findall(reply.body))).decode("latin-1")
        if "-text" in kind
        else reply.body
    )
    stated = {**reply.headers, **{name.lower(): value for name, value in _TRAILER.findall(body)}}
    if not (status := stated.get("grpc-status", "").strip()):
        return None
    meaning, message = _MEANINGS.get(status, Meaning.UNSURE), message_in(unquote(stated.get("grpc-message", "")))
    return ReplyReading(meaning, "" if meaning is Meaning.ACCEPTED else message or f"gRPC status {status}")
