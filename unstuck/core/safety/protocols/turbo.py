"""Rails and Turbo. A failed form is a 422, and so is a stale token, for which Rails serves a stock page."""

from __future__ import annotations

import re

from unstuck.core.safety.protocols.finding import Finding, Meaning, RawReply

_STOCK_PAGE = "The change you wanted was rejected"
_VISIT = re.compile(r"(?:Turbolinks\.clearCache\(\)\s*)?Turbo(?:links)?\.visit\(\"([^\"]+)\"")


def read(reply: RawReply) -> Finding | None:
    if reply.status == 422 and _STOCK_PAGE in reply.body:
        return Finding(Meaning.STALE, "the form's token is stale")
    visit = _VISIT.match(reply.body)
    return Finding(Meaning.ACCEPTED, location=visit[1].replace("\\u0026", "&")) if visit else None
