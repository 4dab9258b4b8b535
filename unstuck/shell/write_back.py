"""Writes lines that were typed at a pause into the task's own file."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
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
        # The lines that were added at the end.
        self._added: list[Step] = []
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
        place = step.place if step else Place(self._task.place.file)
        change, data = _open(place.file), [step_to_data(each) for each in lines]
        text = TaskText(change.before)
        if step:
            written = self._find(text, step)
            edit: Edit = text.replace(written, data) if replaces else text.insert_before(written, data)
        elif last := text.last_step():
            edit = text.insert_after(last, data)
        else:
            raise TaskError("its steps cannot be found", _BY_HAND, place.file)
        diff = _apply(change.edited([edit]))
        if new := [name for name in secrets if name not in self._secrets]:
            self._secrets += new
            main = _open(self._task.place.file)
            diff += _apply(main.edited([TaskText(main.before).set_secrets(self._secrets)]))
        placed = [replace(each, place=place) for each in lines]
        if step:
            earlier = self._edits.get(id(step), (step,))[:-1]
            self._edits[id(step)] = (*earlier, *placed, *(() if replaces else (step,)))
        else:
            self._added += placed
        return placed, diff

    def _walk(self, steps: tuple[Step, ...]) -> Iterator[Step]:
        for step in self.edited(steps):
            yield step
            yield from self._walk(step.steps + step.otherwise)

    def _find(self, text: TaskText, step: Step) -> WrittenStep:
        """Lines shift with each edit, so equal steps are told apart by their order."""
        in_file = (each for each in (*self._walk(self._task.steps), *self._added) if each.place.file == step.place.file)
        loaded = [each for each in in_file if (each.verb == step.verb if step.steps else each == step)]
        written = [each for each in text.steps(step.verb) if step.steps or _is_written_as(each, step)]
        if len(written) == len(loaded):
            return written[[id(each) for each in loaded].index(id(step))]
        # A file may be included twice.
        if len(written) == 1 and len({each.place for each in loaded}) == 1:
            return written[0]
        raise TaskError("the step cannot be found for certain in the file as it is now", _BY_HAND, step.place)


def _apply(change: Change) -> list[str]:
    if not TaskText(change.after).is_valid:
        raise TaskError("the edit would break the file, so it was not made", _BY_HAND, change.path)
    change.apply()
    return change.diff_lines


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
