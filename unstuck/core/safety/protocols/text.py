"""A reply in plain text that begins by reporting an error, and JSON that breaks off."""

from __future__ import annotations

import json
import re

from unstuck.core.safety.protocols.reading import Meaning, RawReply, ReplyReading, message_in, rejection

_ERROR = re.compile(r"\s*(error|failed|failure)\b", re.IGNORECASE)
# PHP and Python print a crash into a reply whose status is already 200.
_CRASH = re.compile(r"\s*(<br ?/?>\s*)?(<b>)?(Fatal error|Parse error|Traceback \(most recent)")


def read(reply: RawReply) -> ReplyReading | None:
    start = reply.body[:1000]
    if _CRASH.match(start):
        return ReplyReading(Meaning.UNSURE, message_in(re.sub(r"<[^<>]*>", "", start)))
    if "json" in reply.headers.get("content-type", "") and _breaks_off(reply.body.strip()):
        return ReplyReading(Meaning.UNSURE, "its JSON breaks off")
    return rejection(message_in(start)) if _ERROR.match(start) else None


def _breaks_off(body: str) -> bool:
    """Any other fault in it may be a dialect that the page can read."""
    try:
        json.loads(body)
    except json.JSONDecodeError as error:
        return body[:1] in ("{", "[") and (error.pos == len(body) or error.msg.startswith("Unterminated"))
    except (ValueError, RecursionError):
        pass
    return False
