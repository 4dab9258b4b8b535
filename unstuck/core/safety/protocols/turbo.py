"""Rails and Turbo. A failed form is a 422, and so is a stale token, for which Rails serves a stock page."""

from __future__ import annotations

import re

from unstuck.core.safety.protocols.reading import Meaning, RawReply, ReplyReading

_STOCK_PAGE = "The change you wanted was rejected"
_VISIT = re.compile(r"(?:Turbolinks\.clearCache\(\)\s*)?Turbo(?:links)?\.visit\(\"([^\"]+)\"")


def read(reply: RawReply) -> ReplyReading | None:
    if reply.status == 422 and _STOCK_PAGE in reply.body:
        return ReplyReading(Meaning.STALE, "the form's token is stale")
    visit = _VISIT.match(reply.body)
    return ReplyReading(Meaning.ACCEPTED, location=visit[1].replace("\\u0026", "&")) if visit else None
