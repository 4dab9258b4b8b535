"""Notes the edit to a task or a script that would make a recovery permanent."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from unstuck.agent.progress import Progress
from unstuck.agent.tactics.remedy import Remedy
from unstuck.core.task import Step
from unstuck.core.templates import as_written
from unstuck.engine.run import Run
from unstuck.tasks.data import step_to_data, target_key


def note_heal(run: Run, progress: Progress, remedies: Sequence[Remedy]) -> None:
    step, written = progress.step, progress.goal.written
    if not written or not written.target or not step.place.line or run.depth:
        return
    # Only variables that the step's target uses are safe to put into the edit.
    words = {name: value for name, value in progress.goal.row.items() if f"${{{name}}}" in str(written.target)}
    heal = _describe(progress, written, remedies, words)
    # An edit that drops a variable would send every row to the one that was healed.
    keeps_variables = "new_target" not in heal or all(f"${{{name}}}" in str(heal["new_target"]) for name in words)
    has_no_secret = run.world.redactor.clean(heal) == heal
    if (heal["lead_in"] or heal.get("new_target")) and keeps_variables and has_no_secret and heal not in run.heals:
        run.heals.append(heal)


def _describe(progress: Progress, written: Step, remedies: Sequence[Remedy], words: dict[str, str]) -> dict[str, Any]:
    assert written.target
    place, locator = progress.step.place, written.target.locator
    heal: dict[str, Any] = {
        "file": str(Path(place.file).absolute()),
        "line": place.line,
        "verb": written.verb,
        "key": (key := written.verb if locator else target_key(written)),
        "target": locator.source if locator else step_to_data(written).get(key),
        "lead_in": as_written([step_to_data(each) for remedy in remedies for each in remedy.lead_in], words),
    }
    if target := next((each.new_target for each in reversed(remedies) if each.new_target), None):
        heal["new_target"] = as_written(step_to_data(replace(written, target=target)).get(key), words)
        heal["role"] = progress.element.role if progress.element else ""
    return heal
