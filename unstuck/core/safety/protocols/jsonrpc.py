"""JSON-RPC. The status is 200 whatever happened, and each call has either `result` or `error`."""

from __future__ import annotations

from typing import Any

from unstuck.core.safety.protocols import envelope
from unstuck.core.safety.protocols.reading import Meaning, RawReply, ReplyReading, combine, dig, message_in, rejection

# Parse error, invalid request, method not found and invalid params: the method was never called.
_NOT_CALLED = (-32700, -32600, -32601, -32602)
_RESERVED = range(-32768, -31999)


def read(reply: RawReply) -> ReplyReading | None:
    if not reply.batch or not all(map(_is_response, reply.batch)):
        return None
    return combine(_read_call(each, reply) for each in reply.batch)


def _is_response(data: Any) -> bool:
    """Version 1 has no `jsonrpc` member."""
    return isinstance(data, dict) and ("jsonrpc" in data or data.keys() == {"id", "result", "error"})


def _read_call(response: dict[str, Any], reply: RawReply) -> ReplyReading:
    if not (error := response.get("error")):
        return envelope.read_data(response.get("result"), reply, 1)
    code, message = dig(error, "code"), message_in(error)
    if code in _NOT_CALLED:
        return ReplyReading(Meaning.REJECTED, message)
    # The other reserved codes are the server's own failures.
    return ReplyReading(Meaning.UNSURE, message) if isinstance(code, int) and code in _RESERVED else rejection(message)
