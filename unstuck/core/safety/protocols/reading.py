"""A reply as the readers get it, and what they make of it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Any

from unstuck.core.safety.outgoing import Outgoing

# Some frameworks put this before JSON, so that another site cannot run it as a script.
_GUARD = re.compile(r"\ufeff?\s*(\)\]\}',?|while ?\(1\);|for ?\(;;\);)?")
# An error that may have come after the write was stored. These words only ever forbid sending it again.
_MAY_HAVE_LANDED = re.compile(
    r"time[sd]? ?-?_?out|deadline|internal|unexpected|unknown.error|exception|server.error|went wrong|gateway|upstream"
    r"|unavailable|connection|partial|\bbut\b|however|\d+ of \d+",
    re.IGNORECASE,
)
_LONGEST_MESSAGE = 160


class Meaning(Enum):
    ACCEPTED = auto()
    # It surely did not land, and would be turned down again.
    REJECTED = auto()
    # An error that does not say whether it landed.
    UNSURE = auto()
    # Some of its operations went through, and some did not.
    PARTIAL = auto()
    # It was turned away before it was looked at.
    SIGNED_OUT = auto()
    THROTTLED = auto()
    STALE = auto()


@dataclass(frozen=True, slots=True)
class ReplyReading:
    meaning: Meaning
    message: str = ""
    # Where the body tells the page to go.
    location: str = ""


ACCEPTED = ReplyReading(Meaning.ACCEPTED)


@dataclass(frozen=True)
class RawReply:
    status: int
    body: str = ""
    # With lower-case names.
    headers: Mapping[str, str] = field(default_factory=dict)
    request: Outgoing = field(default_factory=lambda: Outgoing("POST", ""))

    @cached_property
    def json(self) -> Any:
        """None unless the body is JSON, whatever its content type says."""
        return parse_json(_GUARD.sub("", self.body, count=1))

    @property
    def batch(self) -> list[Any]:
        """The results of a batch, or the one result."""
        return self.json if isinstance(self.json, list) else [self.json]


def decode(body: bytes, content_type: str) -> str:
    """By its byte order mark or its declared charset, and otherwise as UTF-8."""
    declared = re.search(r"charset=\"?([\w-]+)", content_type, re.IGNORECASE)
    charset = "utf-16" if body[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8"
    try:
        return body.decode(charset)
    except UnicodeError:
        # The browser hands over some bodies already converted to UTF-8, so the declared charset comes second.
        pass
    try:
        return body.decode(declared[1] if declared else charset, errors="replace")
    except (LookupError, UnicodeError):
        return body.decode(errors="replace")


def parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def dig(data: Any, *keys: str) -> Any:
    """The value at a path of keys, or None where the data has another shape."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def message_in(error: Any) -> str:
    """An error's own words, however it is nested."""
    for _ in range(6):
        if isinstance(error, list) and error:
            error = error[0]
        elif isinstance(error, dict) and error:
            named = (value for key, value in error.items() if key.lower() in ("message", "detail", "info") and value)
            error = next(named, None) or next(filter(None, error.values()), "")
    if not isinstance(error, str):
        return ""
    # A site may send its message ready to be put into the page.
    words = re.sub(r"</?(div|p|span|h\d|b|i|em|strong|a|ul|li|br|code|pre|img)\b[^<>]*>", " ", error[:4000])
    return " ".join(words.split())[:_LONGEST_MESSAGE]


def meaning_of_status(status: int) -> Meaning:
    # 499 and its like are a proxy's note that it, or the client, gave up waiting.
    if status >= 500 or status in (408, 444, 460, 499):
        return Meaning.UNSURE
    special = {401: Meaning.SIGNED_OUT, 440: Meaning.SIGNED_OUT, 419: Meaning.STALE, 429: Meaning.THROTTLED}
    return special.get(status, Meaning.REJECTED if status >= 400 else Meaning.ACCEPTED)


def rejection(message: str, details: str = "") -> ReplyReading:
    """The site says that it turned the write down. That is not trusted where its words suggest a crash."""
    is_unsure = _MAY_HAVE_LANDED.search(f"{message} {details}")
    return ReplyReading(Meaning.UNSURE if is_unsure else Meaning.REJECTED, message or "it failed")


def combine(readings: Iterable[ReplyReading]) -> ReplyReading:
    """One reading for several operations. Any that may have landed forbids sending the rest again."""
    readings = list(readings)
    errors = [each for each in readings if each.meaning is not Meaning.ACCEPTED]
    if not errors:
        return readings[0] if len(readings) == 1 else ACCEPTED
    if len(errors) < len(readings):
        return ReplyReading(Meaning.PARTIAL, errors[0].message)
    ranks = {Meaning.PARTIAL: 0, Meaning.UNSURE: 1, Meaning.REJECTED: 2}
    return min(errors, key=lambda each: ranks.get(each.meaning, 3))
