"""Builds the dashboard as one self-contained HTML page."""

from __future__ import annotations

import base64
import hashlib
import json
from functools import cache
from importlib.resources import files
from pathlib import Path

from unstuck.runs.archive import StoredRun

_SCRIPTS = (
    *("dom", "model", "plots", "alerts", "drawing", "replay", "question", "screen", "asking", "run"),
    *("lists", "jobs", "inbox", "fleet", "main"),
)


def _read(name: str) -> str:
    return files("unstuck.dashboard").joinpath("page", name).read_text("utf-8")


@cache
def _script() -> str:
    return "\n".join(["'use strict';", *(_read(f"{name}.js") for name in _SCRIPTS)])


@cache
def policy() -> str:
    """A Content-Security-Policy that allows only our own script and style, since runs contain untrusted text."""
    script, style = (
        base64.b64encode(hashlib.sha256(each.encode()).digest()).decode() for each in (_script(), _read("style.css"))
    )
    sources = (
        f"script-src 'sha256-{script}'; style-src 'sha256-{style}'; img-src 'self' data: blob:; connect-src 'self'"
    )
    return f"default-src 'none'; {sources}; base-uri 'none'; form-action 'none'"


def page(report: object = None) -> str:
    data = json.dumps(report).replace("<", "\\u003c").replace(">", "\\u003e").replace("&", "\\u0026")
    parts = {"policy": policy(), "style": _read("style.css"), "script": _script(), "report": data}
    return _read("index.html").format(**parts)


def picture_path(run: StoredRun, name: str) -> Path:
    return run.folder / name if name == "failure.png" else run.folder / "pictures" / name


def media_type(name: str) -> str:
    return "image/png" if name.endswith(".png") else "image/jpeg"
