"""tRPC. Each call of a batch has its own status, and a streamed batch is 200 whatever happened."""

from __future__ import annotations

from typing import Any

from unstuck.core.safety.protocols import envelope
from unstuck.core.safety.protocols.reading import (
    Meaning,
    RawReply,
    ReplyReading,
    combine,
    dig,
    meaning_of_status,
    message_in,
    parse_json,
)

# A promise that was rejected, or that the stream never settled.
_LOST = object()
_DEEPEST = 10


def read(reply: RawReply) -> ReplyReading | None:
    if reply.batch and all(map(_is_call, reply.batch)):
        return combine(_read_call(each, reply) for each in reply.batch)
    return _read_stream(reply) if reply.json is None else None


def _unwrap(data: Any) -> Any:
    """The superjson transformer puts each value under `json`."""
    return data["json"] if isinstance(data, dict) and "json" in data and data.keys() <= {"json", "meta"} else data


def _is_call(data: Any) -> bool:
    if not isinstance(data, dict) or not data.keys() <= {"id", "result", "error"}:
        return False
    error, result = data.get("error"), data.get("result")
    if error:
        return bool(dig(error, "json") or dig(error, "data", "httpStatus"))
    return isinstance(result, dict) and result.keys() <= {"type", "data"}


def _read_call(call: dict[str, Any], reply: RawReply) -> ReplyReading:
    if not (error := _unwrap(call.get("error"))):
        return envelope.read_data(_unwrap(dig(call, "result", "data")), reply, 1)
    status = dig(error, "data", "httpStatus")
    is_known = isinstance(status, int) and status >= 400
    return ReplyReading(meaning_of_status(status) if is_known else Meaning.UNSURE, message_in(error))


def _read_stream(reply: RawReply) -> ReplyReading | None:
    """JSON lines: a head with a promise for each call, then [promise, 0 if fulfilled, value] as each one settles."""
    first, _, rest = reply.body.partition("\n")
    head = _unwrap(parse_json(first))
    if not isinstance(head, dict) or not isinstance(head.get("0"), list):
        return None
    lines = (_unwrap(parse_json(line)) for line in rest.split("\n"))
    chunks = {str(each[0]): each[1:] for each in lines if isinstance(each, list) and len(each) == 3}
    calls = [_resolve(each, chunks) for each in head.values()]
    lost = ReplyReading(Meaning.UNSURE, "a call has no result")
    return combine(_read_call(each, reply) if isinstance(each, dict) else lost for each in calls)


def _resolve(encoded: Any, chunks: dict[str, list[Any]], depth: int = 0) -> Any:
    """A value is [[data], [key, kind, promise], …]. A promise fills in that key, or is the whole if it has none."""
    match encoded:
        case [[data], *promises]:
            pass
        case [[], *promises]:
            data = None
        case _:
            return _LOST
    for promise in promises:
        match promise:
            case [key, 0, number]:
                state, value = chunks.pop(str(number), (1, None))
                if state != 0 or depth > _DEEPEST or (value := _resolve(value, chunks, depth + 1)) is _LOST:
                    return _LOST
                data = {**data, str(key): value} if key is not None and isinstance(data, dict) else value
    return data
