"""Cuts an attempt's outcome down to one Temporal payload. A larger one is refused, and the attempt is repeated."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from unstuck.core.incident import Result
from unstuck.fleet import bundle

# The result and the files get this much each, which leaves room for a question and for paths.
_SHARE = bundle.MAX_BYTES // 2
_MAX_LISTED = 500
_MAX_CHARACTERS = 2000
_MAX_QUESTION_LINES = 40
_SHORTENED = "The result was too large for Temporal, and is shortened. The whole of it is on the worker."


def of_result(result: Result, folder: Path) -> dict[str, Any]:
    listed = replace(
        result,
        steps=result.steps[-_MAX_LISTED:],
        writes=result.writes[-_MAX_LISTED:],
        warnings=result.warnings[-_MAX_LISTED // 5 :],
        incidents=result.incidents[-_MAX_LISTED // 5 :],
        items=[each for each in result.items if each["status"] != "done" or len(result.items) <= 10 * _MAX_LISTED],
        heals=[],
    )
    payload = _with_relative_paths(listed.to_dict(), folder)
    if _size(payload) <= _SHARE:
        return payload
    # Outputs are data, so they come whole or not at all.
    payload = {
        name: value if name == "outputs" else _clipped(value, _MAX_CHARACTERS) for name, value in payload.items()
    }
    while _size(payload) > _SHARE:
        parts = (name for name, value in payload.items() if isinstance(value, list | dict))
        part = payload[name := max(parts, key=lambda each: _size(payload[each]))]
        payload[name] = part[(len(part) + 1) // 2 :] if isinstance(part, list) else {}
    whole = str(Path(result.folder, "result.json"))
    return payload | {"warnings": [*payload["warnings"], _SHORTENED], "left_on_worker": [whole]}


def of_question(question: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """A question may quote a page or a form's values, which can be of any length."""
    whole = _with_relative_paths(question, folder)
    lines = {name: _clipped(whole.get(name, [])[:_MAX_QUESTION_LINES], 300) for name in ("tried", "details")}
    return whole | lines | {"text": _clipped(whole["text"], _MAX_CHARACTERS)}


def of_paths(paths: list[str]) -> list[str]:
    """Too many files are named by their common folder."""
    return paths if len(paths) <= _MAX_LISTED else [os.path.commonpath(paths)]


def files_that_fit(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """The smallest files. Each is measured once, because no heartbeat is sent meanwhile."""
    fitting, room = {}, _SHARE
    for name in sorted(files, key=lambda each: len(files[each])):
        if (room := room - len(bundle.pack({name: files[name]}))) < 0:
            break
        fitting[name] = files[name]
    return fitting


def _size(value: object) -> int:
    return len(json.dumps(value))


def _clipped(value: Any, length: int) -> Any:
    if isinstance(value, dict):
        return {key: _clipped(each, length) for key, each in value.items()}
    if isinstance(value, list):
        return [_clipped(each, length) for each in value]
    return f"{value[:length]}…" if isinstance(value, str) and len(value) > length else value


def _with_relative_paths(data: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Strip the worker's temporary folder from paths, so that they match the submitted task."""
    return dict(json.loads(json.dumps(data).replace(json.dumps(f"{folder}{os.sep}")[1:-1], "")))
