"""Whether a download is the file, or a web page or an error that came in its place."""

from __future__ import annotations

import re
from pathlib import Path

from unstuck.agent.trouble import Trouble
from unstuck.core.language import lexicon
from unstuck.core.safety.protocols import read_reply
from unstuck.core.safety.protocols.envelope import is_envelope
from unstuck.core.safety.protocols.reading import Meaning, RawReply
from unstuck.core.trace import Symptom

_PAGE = re.compile(r"\s*<(!doctype html|html|head|body|h1|div|form|meta|title|style|script|p\b)", re.IGNORECASE)
# Old apps export these as HTML on purpose.
_MAY_BE_HTML = (".html", ".htm", ".xhtml", ".xls", ".doc", "")
# Files of these kinds are never JSON or XML, and never empty.
_BINARY = (".pdf", ".xlsx", ".docx", ".pptx", ".ods", ".odt", ".zip", ".gz", ".png", ".jpg", ".jpeg")
_NEVER_MARKUP = (*_BINARY, ".csv", ".tsv")
_XML_ERROR = re.compile(r"\s*(<\?xml[^>]*>\s*)?<Error[\s>]")
# The status and the first rows had been sent by then. A log has no markup around such a line.
_PHP_CRASH = re.compile(r"<b>Fatal error</b>:([^<]*?) in <b>.* on line <b>\d+</b><br />\s*\Z", re.DOTALL)
_START, _END = 20_000, 4000


def is_never_a_page(wanted: Path) -> bool:
    return wanted.suffix.lower() in _NEVER_MARKUP


def wrong_file(received: Path, wanted: Path) -> Trouble | None:
    with received.open("rb") as file:
        start = file.read(_START).decode("utf-8-sig", "replace")
        file.seek(max(0, received.stat().st_size - _END))
        end = file.read().decode(errors="replace")
    if crash := _PHP_CRASH.search(end):
        return Trouble(Symptom.ERROR_PAGE, f"the file breaks off with a fatal error: {crash[1].strip()}", definite=True)
    suffix = wanted.suffix.lower()
    if _PAGE.match(start):
        return _web_page(start, suffix)
    said = _error_in(start, suffix)
    return Trouble(Symptom.ERROR_PAGE, f"{said} came in place of the file", definite=True) if said else None


def _web_page(start: str, suffix: str) -> Trouble | None:
    if re.search(r"<input[^>]+type=[\"']?password", start, re.IGNORECASE):
        return Trouble(Symptom.LOGIN_PAGE, "a login page came in place of the file", definite=True)
    heading = re.search(r"<(?:h1|title)[^>]*>([^<]*)", start, re.IGNORECASE)
    if suffix in _MAY_BE_HTML and not (heading and lexicon.says(heading[1], "error_page", "signed_out")):
        return None
    return Trouble(Symptom.ERROR_PAGE, "a web page came in place of the file", definite=True)


def _error_in(start: str, suffix: str) -> str:
    reply = RawReply(200, start)
    is_data = isinstance(reply.json, dict) or start.lstrip().startswith("<?xml")
    # A report, a log or a table may speak of errors as its data.
    has_error = isinstance(reply.json, dict) and isinstance(reply.json.get("error"), str)
    may_be_error = is_envelope(reply.json) or has_error or suffix in _BINARY
    if _XML_ERROR.match(start):
        return "an error"
    if may_be_error and (reading := read_reply(reply)).meaning is not Meaning.ACCEPTED:
        return f'the error "{reading.message}"' if reading.message else "an error"
    if suffix in _BINARY and not start.strip():
        return "an empty reply"
    return f"data that is no {suffix}" if is_data and suffix in _NEVER_MARKUP else ""
