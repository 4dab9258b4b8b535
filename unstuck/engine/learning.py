"""What a step's recovery leaves for later runs: cases, counts for diagnosis, and a heal for the task file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from unstuck.agent.progress import Progress
from unstuck.agent.tactics.remedy import Remedy
from unstuck.core.incident import Diagnosis, Trial
from unstuck.core.templates import generalise
from unstuck.engine.heals import note_heal
from unstuck.engine.rows import distinctive_values
from unstuck.engine.run import Run
from unstuck.metacog.abduction import lessons_of
from unstuck.recovery.cases import Problem
from unstuck.recovery.controller import Option, cause_cured_by
from unstuck.recovery.strategies import LESSON


@dataclass(slots=True)
class AppliedRemedy:
    option: Option
    remedy: Remedy
    trial: Trial
    problem: Problem
    # The incident's first diagnosis, which the outcome will judge, and the one that this remedy was chosen by.
    first: Diagnosis
    latest: Diagnosis
    began: float
    # When its patience runs out.
    until: float
    was_busy: bool
    had_acted: bool


def learn(run: Run, progress: Progress, applied: Sequence[AppliedRemedy], *, done: bool) -> None:
    if done and (helped := [each.remedy for each in applied if each.trial.worked]):
        note_heal(run, progress, helped)
    if not run.learns or not progress.goal.key:
        return
    for each in applied:
        # A remedy that helped in a step that still failed is neither credited nor blamed.
        if done or not each.trial.worked:
            _retain(run, each, distinctive_values(progress))


def _retain(run: Run, applied: AppliedRemedy, values: dict[str, str]) -> None:
    trial = applied.trial
    taught = applied.option.case if trial.strategy == LESSON else None
    params = taught.params if taught else run.world.redactor.clean(generalise(applied.remedy.params, values))
    run.cases.retain(taught.problem if taught else applied.problem, trial.strategy, params, trial.worked, trial.seconds)
    if trial.worked and (cause := cause_cured_by(trial.strategy, applied.latest)):
        run.store.add_counts(lessons_of(applied.first, applied.problem.symptom, cause))
