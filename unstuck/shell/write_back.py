"""Writes lines that were typed at a pause into the task's own file."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import yaml

from unstuck.core.errors import TaskError
from unstuck.core.task import Place, Step, Task
from unstuck.recordings import is_recording
from unstuck.tasks.data import step_from_data, step_to_data
from unstuck.tasks.editing import Change, Edit, TaskText, WrittenStep, as_data

_BY_HAND = "`list` shows the lines, to be put in by hand."


class TaskFiles:
    def __init__(self, task: Task) -> None:
        self._task, self._secrets = task, list(task.secrets)
        # For each file, the line of each edit in the text as it was loaded, and how many lines that added.
        self._shifts: dict[str, list[tuple[int, int]]] = defaultdict(list)
        # By the id of a step, what now stands in its place.
        self._edits: dict[int, tuple[Step, ...]] = {}

    def edited(self, steps: tuple[Step, ...]) -> tuple[Step, ...]:
        if not self._edits:
            return steps
        return tuple(
            each
            for step in steps
            for new in self._edits.get(id(step), (step,))
            for each in ((new,) if new is step else self.edited((new,)))
        )

    def write(
        self, step: Step | None, lines: Sequence[Step], secrets: Sequence[str], *, replaces: bool = False
    ) -> tuple[list[Step], list[str]]:
        """Puts the lines before the step, in its place, or with None at the end. Returns them with the diff."""
        place = step.place if step else Place(self._task.place.file, 10**9)
        change, data = _open(place.file), [step_to_data(each) for each in lines]
        text = TaskText(change.before)
        if step:
            written = self._find(text, step)
            edit: Edit = text.replace(written, data) if replaces else text.insert_before(written, data)
        elif last := text.last_step():
            edit = text.insert_after(last, data)
        else:
            raise TaskError("its steps cannot be found", _BY_HAND, place.file)
        diff = self._apply(change.edited([edit]), place.line + replaces)
        if new := [name for name in secrets if name not in self._secrets]:
            self._secrets += new
            main = _open(self._task.place.file)
            start, *_ = edit = TaskText(main.before).set_secrets(self._secrets)
            diff += self._apply(main.edited([edit]), main.before.count("\n", 0, start))
        placed = [replace(each, place=place) for each in lines]
        if step:
            earlier = self._edits.get(id(step), (step,))[:-1]
            self._edits[id(step)] = (*earlier, *placed, *(() if replaces else (step,)))
        return placed, diff

    def _apply(self, change: Change, line: int) -> list[str]:
        if not TaskText(change.after).is_valid:
            raise TaskError("the edit would break the file, so it was not made", _BY_HAND, change.path)
        change.apply()
        self._shifts[str(change.path)].append((line, change.after.count("\n") - change.before.count("\n")))
        return change.diff_lines

    def _find(self, text: TaskText, step: Step) -> WrittenStep:
        shifts = self._shifts[str(Path(step.place.file))]
        line = step.place.line + sum(added for at, added in shifts if at <= step.place.line)
        steps = text.steps(step.verb)
        alike = [each for each in steps if _is_written_as(each, step)]
        on_line = [each for each in (steps if step.steps else alike) if each.line == line]
        if len(found := on_line or alike) != 1:
            cause = (
                "several steps are written like this one" if found else "the step is not written there as it was loaded"
            )
            raise TaskError(cause, _BY_HAND, step.place)
        return found[0]


def _open(file: str) -> Change:
    if is_recording(Path(file)):
        raise TaskError("a recording cannot be edited", "Turn it into a task with `unstuck convert`.", file)
    try:
        return Change.of(Path(file))
    except (OSError, UnicodeError):
        raise TaskError("the file cannot be read", _BY_HAND, file) from None


def _is_written_as(written: WrittenStep, step: Step) -> bool:
    with contextlib.suppress(TaskError, yaml.YAMLError):
        return step_from_data(as_data(written.node)) == step
    return False
