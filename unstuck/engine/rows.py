"""The row that a step is about, so that what is learned on one row applies to the next."""

from __future__ import annotations

from dataclasses import replace

from unstuck.agent.progress import Progress
from unstuck.core.element import Element
from unstuck.engine.step_ids import wording


def distinctive_values(progress: Progress) -> dict[str, str]:
    """The row's values that would not turn up in a label by chance."""
    target = str(progress.step.target)
    return {name: value for name, value in progress.goal.row.items() if len(value) > 2 or value in target}


def stuck_element(progress: Progress) -> Element | None:
    found = progress.trouble.elements if progress.trouble else ()
    return found[0] if len(found) == 1 else progress.element


def row_names(progress: Progress) -> dict[str, str]:
    """What the step calls its row, and what the page does. No variable can have these names."""
    target, element = progress.step.target, stuck_element(progress)
    names = {"~in": target and target.within, "~record": element and element.record}
    return {name: value for name, value in names.items() if value}


def key_for_any_row(progress: Progress) -> str | None:
    """The key that steps share which are written out for one row each. A loop's step has one key already."""
    step = progress.goal.written
    if not (step and step.target and step.target.within) or "${" in step.target.within:
        return None
    return wording(replace(step, target=replace(step.target, within="${row}")))
