"""Notes the edit to a task or a script that would make a recovery permanent."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from unstuck.agent.progress import Progress
from unstuck.agent.tactics.remedy import Remedy
from unstuck.core.templates import as_written
from unstuck.engine.run import Run
from unstuck.tasks.data import step_to_data


def note_heal(run: Run, progress: Progress, remedies: Sequence[Remedy]) -> None:
    step, written = progress.step, progress.goal.written
    if not written or not written.target or not step.place.line or run.depth:
        return
    # Only the variables that the step uses are known to belong in its neighbours.
    words = {name: value for name, value in progress.goal.row.items() if f"${{{name}}}" in str(written.target)}
    heal: dict[str, Any] = {
        "file": str(Path(step.place.file).absolute()),
        "line": step.place.line,
        "verb": written.verb,
    }
    heal["target"] = (
        written.target.locator.source if written.target.locator else step_to_data(written).get(written.verb)
    )
    heal["lead_in"] = as_written([step_to_data(each) for remedy in remedies for each in remedy.lead_in], words)
    if target := next((each.new_target for each in reversed(remedies) if each.new_target), None):
        heal["new_target"] = as_written(step_to_data(replace(written, target=target)).get(written.verb), words)
        heal["role"] = progress.element.role if progress.element else ""
    # An edit from one row that drops a variable would send every row to that one.
    keeps_variables = "new_target" not in heal or all(f"${{{name}}}" in str(heal["new_target"]) for name in words)
    is_clean = run.world.redactor.clean(heal) == heal
    if (heal["lead_in"] or heal.get("new_target")) and keeps_variables and is_clean and heal not in run.heals:
        run.heals.append(heal)
