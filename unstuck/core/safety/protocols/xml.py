"""XML: SOAP and XML-RPC faults, WebDAV's multi-status, JSF's partial responses, and plain envelopes."""

from __future__ import annotations

import re
from typing import Any
from xml.etree.ElementTree import Element, ParseError, fromstring

from unstuck.core.safety.protocols import envelope
from unstuck.core.safety.protocols.reading import (
    ACCEPTED,
    Meaning,
    RawReply,
    ReplyReading,
    combine,
    meaning_of_status,
    message_in,
    rejection,
)

_DEEPEST = 8


def read(reply: RawReply) -> ReplyReading | None:
    if (root := _parse(reply)) is None:
        return None
    name = _name(root)
    if name in ("envelope", "methodresponse") and (faults := _find(root, "fault")):
        return _read_fault(faults[0])
    if name == "multistatus":
        codes = (re.search(r" ([0-9]{3})\b", _text(each)) for each in _find(root, "status"))
        return combine(ReplyReading(meaning_of_status(int(code[1])), f"status {code[1]}") for code in codes if code)
    if name == "partial-response":
        return _read_partial_response(root)
    if name == "envelope":
        return combine(envelope.read_data(_as_data(each), reply, 1) for each in _find(root, "body"))
    data = _as_data(root)
    is_envelope = isinstance(data, dict) and name not in ("error", "errors")
    return envelope.read_data(data if is_envelope else {name: data}, reply)


def _parse(reply: RawReply) -> Element | None:
    body, kind = reply.body.lstrip("\ufeff \t\r\n"), reply.headers.get("content-type", "")
    is_xml = body.startswith("<?xml") or ("xml" in kind and body.startswith("<"))
    # Entities can expand without bound, and no reply needs them.
    if not is_xml or "<!ENTITY" in body:
        return None
    try:
        root = fromstring(body)
    except (ParseError, ValueError):
        return None
    return None if _name(root) in ("html", "svg") else root


def _read_fault(fault: Element) -> ReplyReading:
    """A SOAP fault says whose it is. The server's own may have come after the write."""
    code = " ".join(map(_text, _find(fault, "faultcode", "code")))
    message = message_in([_text(each) for each in _find(fault, "faultstring", "reason", "string")])
    return rejection(message) if re.search(r"\b(Client|Sender)\b", code) else ReplyReading(Meaning.UNSURE, message)


def _read_partial_response(root: Element) -> ReplyReading:
    for child in root:
        if _name(child) == "redirect":
            return ReplyReading(Meaning.ACCEPTED, location=child.get("url", ""))
        if _name(child) == "error":
            is_stale = "ViewExpiredException" in _text(child)
            return ReplyReading(Meaning.STALE if is_stale else Meaning.UNSURE, message_in(_text(child)))
    return ACCEPTED


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2].lower()


def _text(element: Element) -> str:
    return " ".join(element.itertext()).strip()


def _find(root: Element, *names: str) -> list[Element]:
    return [each for each in root.iter() if _name(each) in names]


def _as_data(element: Element, depth: int = 0) -> Any:
    """As JSON would have it. Attributes are fields, and repeated children make a list."""
    text = (element.text or "").strip()
    fields: dict[str, Any] = {name: value for name, value in element.attrib.items() if not name.startswith("{")}
    children: dict[str, list[Any]] = {}
    for child in element if depth < _DEEPEST else ():
        children.setdefault(_name(child), []).append(_as_data(child, depth + 1))
    if not fields and len(children) == 1 and len(items := next(iter(children.values()))) > 1 and depth:
        return items
    fields |= {name: each[0] if len(each) == 1 else each for name, each in children.items()}
    return {**({"message": text} if text else {}), **fields} if fields else text
