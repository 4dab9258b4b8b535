"""A job's progress, as lines of JSON. Its status was sent before its outcome was known."""

from __future__ import annotations

from unstuck.core.safety.protocols.envelope import read_data
from unstuck.core.safety.protocols.reading import ACCEPTED, Meaning, RawReply, ReplyReading, message_in, parse_json


def read(reply: RawReply) -> ReplyReading | None:
    records = [parse_json(line) for line in reply.body[-4000:].strip().splitlines()[-2:]]
    if len(records) < 2 or not all(isinstance(each, dict) for each in records):
        return None
    # An error on the way may have been got past, so only the end counts.
    last = records[-1]
    reading = read_data(last, reply)
    if reading.meaning is Meaning.ACCEPTED and last.get("type") != "error":
        return ACCEPTED
    return ReplyReading(Meaning.UNSURE, f"its last line is an error: {message_in(last.get('text')) or reading.message}")
