"""ASP.NET. OWIN gives a script a 200 in place of a 401, and an UpdatePanel's errors and redirects are 200 too."""

from __future__ import annotations

import re
from urllib.parse import unquote

from unstuck.core.safety.protocols.reading import (
    ACCEPTED,
    Meaning,
    RawReply,
    ReplyReading,
    dig,
    meaning_of_status,
    message_in,
    parse_json,
)

# An UpdatePanel's reply is a series of length|type|id|content| entries.
_ENTRY = re.compile(r"([0-9]{1,9})\|([\w#]+)\|([^|]*)\|")


def read(reply: RawReply) -> ReplyReading | None:
    status = str(dig(parse_json(reply.headers.get("x-responded-json", "")), "status"))
    if re.fullmatch(r"[45][0-9][0-9]", status):
        return ReplyReading(meaning_of_status(int(status)), f"status {status}")
    position = 0
    while entry := _ENTRY.match(reply.body, position):
        position = entry.end() + int(entry[1]) + 1
        content = reply.body[entry.end() : position - 1].rstrip("|")
        if entry[2] == "error":
            # An unhandled exception, at any point of the postback.
            return ReplyReading(Meaning.UNSURE, message_in(content))
        if entry[2] == "pageRedirect":
            return ReplyReading(Meaning.ACCEPTED, location=unquote(content))
    return ACCEPTED if position else None
