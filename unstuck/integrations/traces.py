"""Reads recorded runs: JSON Lines of steps, our own traces, and browser-use history files."""

from __future__ import annotations

import codecs
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

from unstuck.core.errors import TaskError

STEP_FIELDS = ("action", "target", "value", "url", "observation", "state", "error")
Step = dict[str, Any]
Complain = Callable[[str], None]
_PAGE = re.compile(r"<browser_state>(.*?)(?:</browser_state>|$)", re.DOTALL)
# Element numbers, and the stars on new ones, change while the page does not.
_NUMBERING = re.compile(r"\*?\[\d+\]|<page_stats>.*?</page_stats>")
_REQUEST = re.compile(r"<user_request>\s*(.*?)\s*</user_request>", re.DOTALL)


@dataclass(slots=True)
class Recorded:
    id: object
    goal: str = ""
    steps: list[Step] = field(default_factory=list)
    # None where the file does not say.
    success: bool | None = None


def read_runs(path: Path, complain: Complain) -> Iterator[Recorded]:
    """A line that cannot be read is named to `complain`, and the rest is still read."""
    if path.is_dir():
        traces = sorted({*path.glob("trace.jsonl"), *path.glob("*/trace.jsonl"), *path.glob("runs/*/trace.jsonl")})
        yield from chain.from_iterable(read_runs(each, complain) for each in traces)
        return
    try:
        with io.BufferedReader(io.FileIO(path)) as raw:
            wide = raw.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            file = io.TextIOWrapper(raw, "utf-16" if wide else "utf-8-sig", "replace")
            lines: Iterable[tuple[int, str]] = enumerate(file, 1)
            first = next(((number, line) for number, line in lines if line.strip()), (1, ""))
            if not first[1]:
                complain(f"{path}: the file is empty")
            if first[1].strip() in ("{", "["):
                # One document over many lines, unless the second line is a whole run of its own.
                rest = file.read()
                by_line = re.match(r"\{.*\}\s*\n", rest + "\n") and first[1].strip() == "{"
                lines = enumerate(rest.split("\n"), first[0] + 1) if by_line else []
                first = first if by_line else (first[0], first[1] + rest)
            yield from _runs(_values(chain([first], lines), path, complain), path, complain)
    except OSError as error:
        raise TaskError(
            f"cannot read it: {error.strerror}", "Give a file of recorded runs, or a run's folder.", path
        ) from None


def _values(lines: Iterable[tuple[int, str]], path: Path, complain: Complain) -> Iterator[tuple[int, Any]]:
    for number, line in lines:
        try:
            value = json.loads(line, parse_constant=str) if line.strip() else []
        except json.JSONDecodeError as error:
            at = number + (error.lineno - 1) * ("\n" in line.strip())
            complain(f"{path}:{at}: this is not JSON ({error.msg}), so it was left out")
        except (ValueError, RecursionError):
            complain(f"{path}:{number}: this JSON is too deep or too large, so it was left out")
        else:
            yield from ((number, each) for each in (value if isinstance(value, list) else [value]))


def _runs(values: Iterator[tuple[int, Any]], path: Path, complain: Complain) -> Iterator[Recorded]:
    own: Recorded | None = None
    for number, value in values:
        try:
            if "steps" in value:
                yield _from_steps(value, number)
            elif "history" in value:
                yield _from_history(value["history"], path.stem)
            elif value["type"] == "started":
                own = Recorded(value["run"], success=False)
            elif own and value["type"] == "event":
                page = {"url": value["url"], "state": value["after"], "error": value["symptom"] and value["seen"]}
                # A spell of healthy waiting is no step.
                if value["symptom"] not in ("busy", "write_pending") and value["action"] not in ("test", "peek"):
                    own.steps.append({"action": value["action"], "target": value["target"], **page})
            elif own and value["type"] == "ended":
                own.success = value["status"] == "passed"
            elif not own:
                raise KeyError("steps")
        except (KeyError, TypeError, AttributeError, ValueError, IndexError) as error:
            cause = error.args[0] if type(error) is ValueError else 'it is not a run with "steps"'
            complain(f"{path}:{number}: {cause}, so it was left out")
    if own:
        yield own


def _from_steps(run: Mapping[str, Any], line: int) -> Recorded:
    if not isinstance(run["steps"], list):
        raise ValueError('its "steps" are not a list')
    for number, step in enumerate(run["steps"], 1):
        if not isinstance(step, dict) or step.get("action") is None:
            raise ValueError(f'its step {number} has no "action"')
    steps = [{name: step.get(name) for name in STEP_FIELDS} for step in run["steps"]]
    success = run.get("success")
    return Recorded(
        run.get("id", line), str(run.get("goal") or ""), steps, success if isinstance(success, bool) else None
    )


def _from_history(history: list[Any], name: str) -> Recorded:
    """An item holds the page before its actions, so the page after them is the next item's."""
    steps = [history_action(item) | history_page(after) for item, after in pairwise(history)]
    steps += [history_action(item) for item in history[-1:]]
    asked = _REQUEST.search(history[0].get("state_message") or "") if history else None
    ending = (history[-1].get("result") or [{}])[-1] if history else {}
    return Recorded(name, asked[1] if asked else "", steps, bool(ending.get("is_done") and ending.get("success")))


def history_action(item: Mapping[str, Any]) -> Step:
    given = (item.get("model_output") or {}).get("action") or []
    actions = [(name, params) for action in given for name, params in action.items() if params is not None]
    elements = [each for each in (item.get("state") or {}).get("interacted_element") or [] if each]
    values = [
        {k: v for k, v in params.items() if k != "index" or not elements} if isinstance(params, dict) else params
        for _, params in actions
    ]
    return {
        "action": " ".join(name for name, _ in actions) or "none",
        "target": ", ".join(each.get("ax_name") or each.get("x_path") or each.get("xpath") or "" for each in elements),
        "value": json.dumps(values, sort_keys=True, default=str),
        "error": next((each["error"] for each in item.get("result") or [] if each.get("error")), None),
    }


def history_page(item: Mapping[str, Any]) -> Step:
    state, shown = item.get("state") or {}, _PAGE.search(item.get("state_message") or "")
    # A title alone would make every step on one page look the same.
    return {"url": state.get("url"), "observation": _NUMBERING.sub("", shown[1]) if shown else None}
