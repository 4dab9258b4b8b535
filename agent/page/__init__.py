"""The script that runs inside every page. Its files share one scope, in this order."""

from functools import cache
from importlib.resources import files

_PARTS = (
    "activity",
    "causes",
    "sending",
    "dom",
    "names",
    "describe",
    "find",
    "fields",
    "pointer",
    "messages",
    "look",
    "extract",
    "grid",
    "survey",
    "evidence",
    "adopt",
    "recorder",
    "calls",
)


@cache
def script() -> str:
    body = "\n".join(files(__name__).joinpath(f"{part}.js").read_text("utf-8") for part in _PARTS)
    return f"(() => {{\nif (window[Symbol.for('unstuck')]) return;\n{body}\n}})()"
