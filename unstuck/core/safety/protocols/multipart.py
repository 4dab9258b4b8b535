"""A batch whose parts are whole HTTP replies, as OData's $batch is. Its own status is 200 or 202 whatever they say."""

from __future__ import annotations

import re

from unstuck.core.safety.protocols.reading import (
    Meaning,
    RawReply,
    ReplyReading,
    combine,
    meaning_of_status,
    message_in,
    parse_json,
)

_PART = re.compile(r"^HTTP/1\.[01] (\d{3})\b(.*?)(?=^--|\Z)", re.MULTILINE | re.DOTALL)


def read(reply: RawReply) -> ReplyReading | None:
    if not reply.headers.get("content-type", "").lower().startswith("multipart/mixed"):
        return None
    return combine(_read_part(int(status), rest) for status, rest in _PART.findall(reply.body))


def _read_part(status: int, rest: str) -> ReplyReading:
    if (meaning := meaning_of_status(status)) is Meaning.ACCEPTED:
        return ReplyReading(meaning)
    error = parse_json(rest.replace("\r\n", "\n").partition("\n\n")[2])
    # OData 2 gives a message's language before its words.
    words = re.search(r'"value"\s*:\s*"([^"]*)"', rest)
    return ReplyReading(meaning, message_in(words[1] if words else error) or f"a part has status {status}")
