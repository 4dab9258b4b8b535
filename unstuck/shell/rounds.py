"""Makes lines that were typed in one round of a loop right for every round."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from unstuck.agent.progress import Progress
from unstuck.core.errors import TaskError
from unstuck.core.task import Step, Task
from unstuck.core.templates import generalise, with_references
from unstuck.engine.rows import distinctive_values
from unstuck.shell.kept_lines import KeptLine
from unstuck.tasks.data import step_from_data, step_to_data

_FIX = "Undo it, and use the loop's variable, as the step does."


def for_every_round(lines: Sequence[KeptLine], anchor: Progress, task: Task, *, replaces: bool) -> list[Step]:
    """This round's values become its variables. Raises TaskError if every round would get this one's row or value."""
    written = anchor.goal.written
    if not (anchor.goal.in_loop and written):
        return [line.step for line in lines]
    row = {name: value for name, value in anchor.goal.row.items() if name.partition(".")[0] not in task.vars}
    words = {name: value for name, value in distinctive_values(anchor).items() if name in row}
    steps = [_generalised(line.step, words) for line in lines]
    # A short value may equal a cell by chance, unless it is the one that the step itself enters.
    steps = [
        replace(each, value=written.value) if each.value and each.value == anchor.step.value else each for each in steps
    ]
    for line, step in zip(lines, steps, strict=True):
        if "${" in str(written.target) and line.element and line.element.record and "${" not in str(step.target):
            raise TaskError(f"{step} names one row, so every round of the loop would use that row", _FIX)
    if replaces and "${" in (written.value or "") and not any("${" in str(step_to_data(each)) for each in steps):
        raise TaskError(f"no line uses {written.value}, so every round of the loop would get the same value", _FIX)
    return steps


def _generalised(step: Step, words: Mapping[str, str]) -> Step:
    data = step_to_data(step)
    return step_from_data(
        {key: value if "${" in str(value) else with_references(generalise(value, words)) for key, value in data.items()}
    )
