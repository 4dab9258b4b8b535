"""The shape of a write's reply, without its values. It shows a failure in any language, by being unlike success."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable
from typing import Any

from unstuck.core.safety.replies import Exchange

Shape = dict[str, Any]
# A larger reply is the record itself, whose fields vary from one to the next.
_MOST_STATUS_FIELDS = 5
_LONGEST_STATUS = 24
_XML_FIELD = re.compile(r"<([\w:.-]+)[^<>]*>([^<>]*)</\1>")
_WORDS = {"redirect": "a redirect", "page": "a page", "json": "JSON", "xml": "XML", "text": "text"}


def shape_of(write: Exchange, sent: Iterable[str], *, may_list_nothing: bool = False) -> Shape:
    """`sent` are the request's values. A field that echoes one is data, and says nothing of the outcome."""
    kind, fields = _read(write)
    echoes = set(sent)
    statuses = {
        name: value if isinstance(value, bool) else _digest(text)
        for name, value in (fields.items() if len(fields) <= _MOST_STATUS_FIELDS else ())
        if not isinstance(value, dict | list | None)
        and len(text := str(value)) <= _LONGEST_STATUS
        and not any(each == text or (len(each) > 2 and each in text) for each in echoes)
    }
    blanks: tuple[object, ...] = (None, "", {}) if may_list_nothing else (None, "", {}, [])
    names = sorted(name for name, value in fields.items() if value not in blanks and name)
    return {"kinds": [kind], "always": names, "ever": names, "statuses": statuses, "seen": 1}


def learn(known: Shape | None, new: Shape) -> Shape:
    """What all the replies that went with success have in common."""
    if not known:
        return new
    return {
        "kinds": sorted({*known["kinds"], *new["kinds"]}),
        "always": sorted(set(known["always"]) & set(new["always"])),
        "ever": sorted({*known["ever"], *new["ever"]})[:200],
        "statuses": {name: value for name, value in known["statuses"].items() if new["statuses"].get(name) == value},
        "seen": 2,
    }


def difference(known: Shape, new: Shape) -> str:
    """Empty for a reply that is like the known ones. A field that has only been added is no difference."""
    (kind,) = new["kinds"]
    # A body that the browser did not keep looks empty.
    if kind == "empty" or "empty" in known["kinds"]:
        return ""
    if kind not in known["kinds"]:
        return f"it is {_WORDS[kind]}, and was {_WORDS[known['kinds'][0]]}"
    missing = [name for name in known["always"] if name not in new["ever"]]
    added = [name for name in new["ever"] if name not in known["ever"]]
    if missing and (2 * len(missing) > len(known["always"]) or (added and len(new["ever"]) <= _MOST_STATUS_FIELDS)):
        return f"it has no `{missing[0]}`" + (f", and has `{added[0]}`" if added else "")
    for name, value in known["statuses"].items():
        # One reply cannot tell a status code from an id or a count.
        is_status = known["seen"] > 1 or (bool(added) and isinstance(value, bool))
        if is_status and new["statuses"].get(name, value) != value:
            return f"its `{name}` has another value" if name else "it has other words"
    return ""


def _read(write: Exchange) -> tuple[str, dict[str, Any]]:
    body = write.reply.strip()
    if write.location or write.document:
        return "redirect" if write.location else "page", {}
    if not body:
        return "empty", {}
    if body.startswith("<?xml"):
        return "xml", dict(_XML_FIELD.findall(body))
    if body[0] not in "{[":
        return "text", {"": re.sub(r"\d{2,}", "00", body)}
    try:
        data = json.loads(body)
    except (ValueError, RecursionError):
        # It was cut short.
        return "json" if len(body) < 1000 else "empty", {}
    # Names with digits are ids.
    return "json", {key: data[key] for key in data if not re.search(r"\d", key)} if isinstance(data, dict) else {}


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=4).hexdigest()
