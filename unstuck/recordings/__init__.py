"""Loads Chrome Recorder and Selenium IDE recordings as tasks."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from unstuck.core.errors import TaskError
from unstuck.core.task import Task
from unstuck.tasks import limits
from unstuck.tasks.files import read_text
from unstuck.tasks.loader import load_task
from unstuck.tasks.nodes import from_plain

if TYPE_CHECKING:
    from unstuck.recordings.draft import Draft

_RECORDER_STEP = re.compile(r'"type"\s*:\s*"(navigate|setViewport|click|change|keyDown|waitFor\w+|customStep)"')


def is_recording(path: str | Path) -> bool:
    if (suffix := Path(path).suffix.lower()) != ".json":
        return suffix == ".side"
    text = _text(path)
    # Tasks also have a `type` step, so rule them out by keys that recordings never have.
    return bool(_RECORDER_STEP.search(text)) and not re.search(r'"(with|goto|click|for_each|start)"\s*:', text)


def load_each(path: str | Path) -> list[Task]:
    """Load a file as one task, or a Selenium project as one task for each test."""
    _refuse_script(path)
    return [task_of(each) for each in drafts(path, apart=True)] if is_recording(path) else [load_task(path)]


def load_whole(path: str | Path) -> Task:
    """Load a file as one task, even if it is a Selenium project with several tests."""
    _refuse_script(path)
    return task_of(drafts(path)[0]) if is_recording(path) else load_task(path)


def drafts(path: str | Path, *, apart: bool = False, test: str | None = None) -> list[Draft]:
    from unstuck.recordings.chrome import read_chrome
    from unstuck.recordings.selenium import Project
    from unstuck.recordings.source import parse_recording

    _refuse_script(path)
    root = parse_recording(_text(path), str(path))
    if "tests" in root:
        return Project(root).sessions() if apart else [Project(root).whole(test)]
    if not root.get("steps"):
        fix = "Export one from Chrome's Recorder as JSON, or save a project of Selenium IDE."
        raise TaskError("this is not a recording: it has neither `steps` nor `tests`", fix, root.place)
    return [read_chrome(root)]


def task_of(draft: Draft, *, with_gaps: bool = False) -> Task:
    for place, words in () if with_gaps else draft.gaps:
        more = f" (and {len(draft.gaps) - 1} more)" * (len(draft.gaps) > 1)
        raise TaskError(
            f"this cannot be carried over{more}: {words}", "Run `unstuck convert`, and write that step by hand.", place
        )
    task = load_task(draft.place.file, from_plain(draft.as_task(), draft.place))
    secrets = {name: value for name, value in draft.secrets.items() if value is not None}
    return replace(task, recorded_secrets=secrets, notes=tuple(draft.notes))


def _refuse_script(path: str | Path) -> None:
    if Path(path).suffix == ".py":
        raise TaskError("this is a Python script", f"Run it as it is: unstuck exec {path}", path)


def _text(path: str | Path) -> str:
    return read_text(Path(path), str(path), limits.TASK_BYTES)
