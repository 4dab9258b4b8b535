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
Warn = Callable[[str], None]
_PAGE = re.compile(r"<browser_state>(.*?)(?:</browser_state>|$)", re.DOTALL)
# Element numbers, and the stars on new ones, change while the page does not.
_NUMBERING = re.compile(r"\*?\[\d+\]|<page_stats>.*?</page_stats>")
_REQUEST = re.compile(r"<user_request>\s*(.*?)\s*</user_request>", re.DOTALL)


class _InvalidRun(Exception):
    """A recorded run with a defect that can be described to the user."""


@dataclass(slots=True)
class RecordedRun:
    id: object
    goal: str = ""
    steps: list[Step] = field(default_factory=list)
    # None where the file does not say.
    success: bool | None = None


def read_runs(path: Path, warn: Warn) -> Iterator[RecordedRun]:
    """Yield the runs in a file or folder. An unreadable line is reported to `warn` and skipped."""
    if path.is_dir():
        traces = sorted({*path.glob("trace.jsonl"), *path.glob("*/trace.jsonl"), *path.glob("runs/*/trace.jsonl")})
        yield from chain.from_iterable(read_runs(each, warn) for each in traces)
        return
    try:
        with io.BufferedReader(io.FileIO(path)) as raw:
            wide = raw.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            file = io.TextIOWrapper(raw, "utf-16" if wide else "utf-8-sig", "replace")
            lines: Iterable[tuple[int, str]] = enumerate(file, 1)
            first = next(((number, line) for number, line in lines if line.strip()), (1, ""))
            if not first[1]:
                warn(f"{path}: the file is empty")
            if first[1].strip() in ("{", "["):
                # A pretty-printed document, unless the second line is a complete run by itself.
                rest = file.read()
                by_line = re.match(r"\{.*\}\s*\n", rest + "\n") and first[1].strip() == "{"
                lines = enumerate(rest.split("\n"), first[0] + 1) if by_line else []
                first = first if by_line else (first[0], first[1] + rest)
            yield from _runs(_values(chain([first], lines), path, warn), path, warn)
    except OSError as error:
        raise TaskError(
            f"cannot read it: {error.strerror}", "Give a file of recorded runs, or a run's folder.", path
        ) from None


def _values(lines: Iterable[tuple[int, str]], path: Path, warn: Warn) -> Iterator[tuple[int, Any]]:
    for number, line in lines:
        try:
            value = json.loads(line, parse_constant=str) if line.strip() else []
        except json.JSONDecodeError as error:
            at = number + (error.lineno - 1) * ("\n" in line.strip())
            warn(f"{path}:{at}: this is not JSON ({error.msg}), so it was left out")
        except (ValueError, RecursionError):
            warn(f"{path}:{number}: this JSON is too deep or too large, so it was left out")
        else:
            yield from ((number, each) for each in (value if isinstance(value, list) else [value]))


def _runs(values: Iterator[tuple[int, Any]], path: Path, warn: Warn) -> Iterator[RecordedRun]:
    own: RecordedRun | None = None
    for number, value in values:
        try:
            if "steps" in value:
                yield _from_steps(value, number)
            elif "history" in value:
                yield _from_history(value["history"], path.stem)
            elif value["type"] == "started":
                own = RecordedRun(value["run"], success=False)
            elif own:
                _add_trace_event(own, value)
            else:
                raise KeyError("steps")
        except _InvalidRun as error:
            warn(f"{path}:{number}: {error}, so it was left out")
        except (KeyError, TypeError, AttributeError, ValueError, IndexError):
            warn(f'{path}:{number}: it is not a run with "steps", so it was left out')
    if own:
        yield own


def _add_trace_event(run: RecordedRun, event: Mapping[str, Any]) -> None:
    if event["type"] == "event":
        page = {"url": event["url"], "state": event["after"], "error": event["symptom"] and event["seen"]}
        # Normal waiting and polling are not steps.
        if event["symptom"] not in ("busy", "write_pending") and event["action"] not in ("test", "peek"):
            run.steps.append({"action": event["action"], "target": event["target"], **page})
    elif event["type"] == "ended":
        run.success = event["status"] == "passed"


def _from_steps(run: Mapping[str, Any], line: int) -> RecordedRun:
    if not isinstance(run["steps"], list):
        raise _InvalidRun('its "steps" are not a list')
    for number, step in enumerate(run["steps"], 1):
        if not isinstance(step, dict) or step.get("action") is None:
            raise _InvalidRun(f'its step {number} has no "action"')
    steps = [{name: step.get(name) for name in STEP_FIELDS} for step in run["steps"]]
    success = run.get("success")
    return RecordedRun(
        run.get("id", line), str(run.get("goal") or ""), steps, success if isinstance(success, bool) else None
    )


def _from_history(history: list[Any], name: str) -> RecordedRun:
    """A history item holds the page before its actions, so the resulting page comes from the next item."""
    steps = [history_action(item) | history_page(after) for item, after in pairwise(history)]
    steps += [history_action(item) for item in history[-1:]]
    asked = _REQUEST.search(history[0].get("state_message") or "") if history else None
    ending = (history[-1].get("result") or [{}])[-1] if history else {}
    return RecordedRun(name, asked[1] if asked else "", steps, bool(ending.get("is_done") and ending.get("success")))


def history_action(item: Mapping[str, Any]) -> Step:
    """The action fields of a step, from a browser-use history item."""
    actions = _named_actions(item)
    elements = [each for each in (item.get("state") or {}).get("interacted_element") or [] if each]
    # An element's index changes between steps, so it is dropped when the element itself is known.
    values = [_without_index(params) if elements else params for _, params in actions]
    return {
        "action": " ".join(name for name, _ in actions) or "none",
        "target": ", ".join(map(_element_name, elements)),
        "value": json.dumps(values, sort_keys=True, default=str),
        "error": next((each["error"] for each in item.get("result") or [] if each.get("error")), None),
    }


def _named_actions(item: Mapping[str, Any]) -> list[tuple[str, Any]]:
    given = (item.get("model_output") or {}).get("action") or []
    return [(name, params) for action in given for name, params in action.items() if params is not None]


def _without_index(params: object) -> object:
    return {name: value for name, value in params.items() if name != "index"} if isinstance(params, dict) else params


def _element_name(element: Mapping[str, Any]) -> Any:
    return element.get("ax_name") or element.get("x_path") or element.get("xpath") or ""


def history_page(item: Mapping[str, Any]) -> Step:
    state, shown = item.get("state") or {}, _PAGE.search(item.get("state_message") or "")
    # A title alone would make every step on one page look the same.
    return {"url": state.get("url"), "observation": _NUMBERING.sub("", shown[1]) if shown else None}
