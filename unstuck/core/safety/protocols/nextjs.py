"""Next.js server actions. The reply is a stream of `id:value` rows, and row 0 points to the action's result."""

from __future__ import annotations

import re

from unstuck.core.safety.protocols import envelope
from unstuck.core.safety.protocols.reading import ACCEPTED, Meaning, RawReply, ReplyReading, dig, message_in, parse_json

_RESULT = re.compile(r'(?:^|\n)0:(?:\{"a":|\[)"\$@([0-9a-f]+)"')


def read(reply: RawReply) -> ReplyReading | None:
    if "x-nextjs-action-not-found" in reply.headers:
        return ReplyReading(Meaning.STALE, "the page is from an earlier deployment")
    if not (pointer := _RESULT.search(reply.body)):
        return None
    # A row of long text has no line break at its end, so the next row may begin in mid-line.
    row = rf"{pointer[1]}:(E?)([\[{{\"tfn\d-].*)"
    if not (found := re.search(rf"(?:^|\n){row}", reply.body) or re.search(rf"{pointer[1]}:(E?)(\{{\".*)", reply.body)):
        return ReplyReading(Meaning.UNSURE, "the action has no result")
    value = parse_json(found[2])
    if not found[1]:
        return envelope.read_data(value, reply, 1)
    # redirect() works by throwing.
    if str(dig(value, "digest")).startswith("NEXT_REDIRECT"):
        return ACCEPTED
    return ReplyReading(Meaning.UNSURE, message_in(dig(value, "message")) or "the action threw an error")
