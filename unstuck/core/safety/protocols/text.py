"""A reply in plain text that begins by reporting an error."""

from __future__ import annotations

import re

from unstuck.core.safety.protocols.reading import Meaning, RawReply, ReplyReading, message_in, rejection

_ERROR = re.compile(r"\s*(error|failed|failure)\b", re.IGNORECASE)
# PHP and Python print a crash into a reply whose status is already 200.
_CRASH = re.compile(r"\s*(<br ?/?>\s*)?(<b>)?(Fatal error|Parse error|Traceback \(most recent)")


def read(reply: RawReply) -> ReplyReading | None:
    start = reply.body[:1000]
    if _CRASH.match(start):
        return ReplyReading(Meaning.UNSURE, message_in(re.sub(r"<[^<>]*>", "", start)))
    return rejection(message_in(start)) if _ERROR.match(start) else None
