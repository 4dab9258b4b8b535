"""The script that runs inside every page. Its files share one scope, in this order."""

import re
from functools import cache
from importlib.resources import files

_PARTS = (
    "activity",
    "causes",
    "sending",
    "dom",
    "names",
    "describe",
    "shapes",
    "near",
    "captions",
    "find",
    "fields",
    "popups",
    "records",
    "lists",
    "dates",
    "pointer",
    "unseen",
    "messages",
    "look",
    "extract",
    "grid",
    "survey",
    "evidence",
    "adopt",
    "recorder",
    "drawing",
    "contents",
    "areas",
    "calls",
    "locators",
)

# A custom element's own members hide the DOM's, as do a form's fields and the document's named images. So the script
# reaches these, and every member of `document`, through the symbols that natives.js makes.
_MEMBERS = """matches closest contains querySelector querySelectorAll getAttribute getRootNode children childNodes
    childElementCount parentElement parentNode firstElementChild lastElementChild nextElementSibling
    previousElementSibling localName nodeType textContent innerText classList dataset shadowRoot assignedSlot
    isConnected isContentEditable checkVisibility getBoundingClientRect getClientRects scrollIntoView
    compareDocumentPosition (?:offset|client|scroll)(?:Width|Height|Left|Top) aria[A-Z]\\w+"""
_ACCESS = re.compile(rf"(?<![.\\])(?:(\?\.)|\.)({'|'.join(_MEMBERS.split())}|(?<=\bdocument\.)\w+)\b")


def _read(part: str) -> str:
    return files(__name__).joinpath(f"{part}.js").read_text("utf-8")


@cache
def script() -> str:
    body = "\n".join(map(_read, _PARTS))
    symbols = ", ".join(f"${name} = nativeMember('{name}')" for name in sorted({m[2] for m in _ACCESS.finditer(body)}))
    body = _ACCESS.sub(r"\1[$\2]", body)
    return f"(() => {{\nif (window[Symbol.for('unstuck')]) return;\n{_read('natives')}\nconst {symbols};\n{body}\n}})()"
