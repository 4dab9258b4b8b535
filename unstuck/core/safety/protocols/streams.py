"""A job's progress, as lines of JSON or as server-sent events. Its status was sent before its outcome was known."""

from __future__ import annotations

from unstuck.core.safety.protocols.envelope import read_data
from unstuck.core.safety.protocols.reading import ACCEPTED, Meaning, RawReply, ReplyReading, dig, message_in, parse_json


def read(reply: RawReply) -> ReplyReading | None:
    lines = [line for line in reply.body[-4000:].splitlines() if line.strip() and not line.startswith(":")]
    is_events = "event-stream" in reply.headers.get("content-type", "")
    if not is_events and not (reply.json is None and lines[1:] and all(map(_is_object, lines[-2:]))):
        return None
    # An error on the way may have been got past, so only the end counts.
    data = next((line.removeprefix("data:").strip() for line in reversed(lines) if line.startswith(("data:", "{"))), "")
    last_event = reply.body.replace("\r", "").strip().rpartition("\n\n")[2]
    is_named_error = "event:error" in last_event.replace(" ", "").split("\n")
    record = parse_json(data)
    reading = read_data(record, reply)
    if reading.meaning is Meaning.ACCEPTED and not is_named_error and dig(record, "type") != "error":
        return ACCEPTED
    said = reading.message or message_in(dig(record, "message") or dig(record, "text") or record or data)
    return ReplyReading(Meaning.UNSURE, f"its last event is an error: {said}")


def _is_object(line: str) -> bool:
    return isinstance(parse_json(line), dict)
