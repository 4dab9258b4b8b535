"""Turns a run's heals into a diff, and applies it on request."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from unstuck.heals.scripts import script_edits
from unstuck.heals.tasks import NoEdit, task_edits
from unstuck.recordings import is_recording
from unstuck.tasks.editing import Change, Edit, TaskText
from unstuck.terminal import printable

Heal = Mapping[str, Any]


def changes(heals: Sequence[Heal], on_skip: Callable[[str], None] = lambda reason: None) -> list[Change]:
    """Compute edits against the files' current contents. `on_skip` is told why a heal gives none."""
    found = []
    for file in dict.fromkeys(each["file"] for each in heals):
        path, name = Path(file), os.path.relpath(file)
        try:
            change = Change.of(path)
        except (OSError, UnicodeError):
            on_skip(f"{name}: the file cannot be read")
            continue
        lines: dict[Edit, int] = {}
        for heal in (each for each in heals if each["file"] == file):
            try:
                lines |= dict.fromkeys(_edits(change, heal), int(heal["line"]))
            except NoEdit as reason:
                on_skip(f"{name}:{heal['line']}: {reason}")
        spans = [edit[:2] for edit in lines]
        for line in {line for edit, line in lines.items() if spans.count(edit[:2]) > 1}:
            on_skip(f"{name}:{line}: it was mended in different ways, and neither is right for every round")
        change = change.edited(edit for edit in lines if spans.count(edit[:2]) == 1)
        found += [change] if change.after != change.before else []
    return found


def _edits(change: Change, heal: Heal) -> set[Edit]:
    if is_recording(change.path):
        raise NoEdit("a recording cannot be edited. Turn it into a task with `unstuck convert`")
    if change.path.suffix != ".py":
        return task_edits(TaskText(change.before), heal)
    if not heal.get("new_target"):
        raise NoEdit("it needed another step first, and steps are not added to a script")
    if not (edits := script_edits(change.before, [heal])):
        raise NoEdit("no one call has its locator as a plain string: it is computed, or has been changed")
    return edits


def diff_of(change: Change) -> str:
    return "\n".join("\t".join(map(printable, line.split("\t"))) for line in change.diff_lines)


def shown_diff(heals: Sequence[Heal]) -> str:
    return "\n".join(map(diff_of, changes(heals)))
