"""Cases as a JSON file, for moving between machines."""

from __future__ import annotations

import json
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from unstuck.core.errors import TaskError
from unstuck.recovery.cases import Case
from unstuck.recovery.strategies import strategies

FORMAT = "unstuck-cases"
VERSION = 1
_FIX = "Give a file that `unstuck cases export` wrote."
_TEXTS = ("site", "step", "symptom", "cause", "strategy")


def export_cases(cases: Sequence[Case]) -> str:
    return json.dumps({"format": FORMAT, "version": VERSION, "cases": [case.to_row() for case in cases]}, indent=1)


def parse_cases(text: str, file: str, *, trusted: bool) -> list[Case]:
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        raise TaskError(f"this is not JSON: {error.msg}", _FIX, f"{file}:{error.lineno}") from None
    except (RecursionError, ValueError):
        raise TaskError("this JSON is too deep or too large", _FIX, file) from None
    if not isinstance(data, dict) or data.get("format") != FORMAT or not isinstance(data.get("cases"), list):
        raise TaskError("this is not a case export", _FIX, file)
    if data.get("version") != VERSION:
        raise TaskError(f"this release reads version {VERSION} of case files only", "Upgrade unstuck.", file)
    cases = []
    for number, row in enumerate(data["cases"], 1):
        if problem := _validation_error(row):
            raise TaskError(f"case {number} {problem}", f"Nothing was imported. {_FIX}", file)
        cases.append(replace(Case.from_row(row), trusted=trusted, used_at=min(row["used_at"], time.time()), id=0))
    return cases


def _validation_error(row: Any) -> str:
    if not isinstance(row, dict):
        return "is not an object"

    def is_text(value: object) -> bool:
        return isinstance(value, str) and not any("\ud800" <= char <= "\udfff" for char in value)

    def is_amount(name: str, *kinds: type) -> bool:
        return type(row.get(name)) in kinds and 0 <= row[name] < 1e11

    valid = {name: is_text(row.get(name)) for name in _TEXTS}
    valid["signs"] = isinstance(row.get("signs"), list) and all(map(is_text, row["signs"]))
    valid["params"] = isinstance(row.get("params"), dict)
    valid |= {name: is_amount(name, int) for name in ("successes", "failures")}
    valid |= {name: is_amount(name, int, float) for name in ("seconds", "used_at")}
    if bad := next((name for name, good in valid.items() if not good), None):
        return f"has no valid `{bad}`"
    return "" if row["strategy"] in strategies() else "names a strategy that neither this release nor an extension has"
