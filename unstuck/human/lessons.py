"""Lessons: the operator's steps for a stuck step, stored as a case and replayed for later rows and runs."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from unstuck.agent.goal import Goal
from unstuck.agent.progress import Progress
from unstuck.agent.scene import Scene
from unstuck.agent.tactics.remedy import Advice, Remedy, authorize_retry
from unstuck.agent.verbs import start, traits_of
from unstuck.core.element import Element
from unstuck.core.errors import TaskError
from unstuck.core.language import lexicon
from unstuck.core.task import Step, Target
from unstuck.core.templates import generalise
from unstuck.engine.heals import note_heal
from unstuck.engine.replay import nested
from unstuck.engine.rows import distinctive_values, key_for_any_row
from unstuck.engine.run import Run, Stuck
from unstuck.engine.step_ids import is_taught, taught_path
from unstuck.engine.step_runner import run_step
from unstuck.recovery.cases import Problem
from unstuck.recovery.strategies import LESSON
from unstuck.tasks.data import step_from_data, step_to_data
from unstuck.tasks.variables import expand_step


def taught_progress(run: Run, progress: Progress, step: Step, path: str, *, timeout: float = 10) -> Progress:
    """For a step that the operator gave, now or in an earlier run."""
    step = replace(expand_step(step, run.names), timeout=step.timeout or timeout, place=progress.step.place)
    goal = progress.goal
    return start(Goal(step, path, goal.number, row=goal.row, upcoming=(progress.step,), item=goal.item))


async def replay_lesson(run: Run, scene: Scene, advice: Advice) -> Remedy | None:
    progress, instead = scene.progress, bool(advice.params.get("instead"))
    try:
        steps = [step_from_data(each) for each in advice.params.get("steps", ())]
    except (TaskError, TypeError):
        return None
    if not steps or run.depth or progress.view.busy or not authorize_retry(run.world, progress):
        return None
    if instead and not steps[-1].expect:
        steps[-1] = replace(steps[-1], expect=progress.step.expect)
    detail = f"as a person did before: {'; '.join(map(str, steps))}"
    if not await _run_lesson_steps(run, progress, steps):
        return Remedy(detail, hopeful=False)
    # In place of the step, the lesson's write is the step's own.
    for number in range(len(steps) if instead else 0):
        run.world.ledger.manual.drop(taught_path(progress.goal.path, number))
    return Remedy(detail, meets_goal=instead, lead_in=() if instead else tuple(steps))


async def _run_lesson_steps(run: Run, progress: Progress, steps: Sequence[Step]) -> bool:
    """False if a step gets stuck. Raises Stuck instead if that leaves a write in doubt."""
    for number, step in enumerate(steps):
        # An interrupted run may already have done this step, and its write must not be repeated.
        earlier = run.world.ledger.earlier.get(path := taught_path(progress.goal.path, number))
        try:
            if not (earlier and earlier.data.get("arrival")):
                with nested(run):
                    await run_step(run, taught_progress(run, progress, step, path))
        except Stuck:
            if any(is_taught(entry.path) for entry in run.world.ledger.in_doubt()):
                raise
            return False
    return True


def keep_lesson(
    run: Run, progress: Progress, problem: Problem, steps: Sequence[Step], row: Mapping[str, str], *, instead: bool
) -> None:
    """Stores the steps, unless they hold a secret, a one-time code or the answer to a CAPTCHA. `row` names its row."""
    data = [step_to_data(step) for step in steps]
    private = any(lexicon.says(str(step.target), "challenge") or _types_code(step) for step in steps)
    if not steps or private or problem.cause == "human_check" or run.world.redactor.clean(data) != data:
        return
    note_heal(run, progress, [Remedy("", lead_in=() if instead else tuple(steps))])
    if not run.learns:
        return
    params = {"steps": generalise(data, {**distinctive_values(progress), **row}), "instead": instead}
    # What was done in place of a step that names one row was a decision about that row.
    if not instead and generalise(data, row) != data:
        problem = replace(problem, step=key_for_any_row(progress) or problem.step)
    run.cases.retain(problem, LESSON, params, True, 1.0)


def in_stuck_row(progress: Progress, stuck: Element | None, step: Step, element: Element | None) -> Step:
    """A step that was done in the stuck step's own row names that row as the stuck step does."""
    own = progress.step.target
    if not (own and own.within and stuck and stuck.record and step.target and element and element.name):
        return step
    if element.record != stuck.record:
        return step
    is_named = step.target.words and not step.target.nth
    named = step.target if is_named else Target(text=element.name, role=element.role)
    return replace(step, target=replace(named, within=own.within))


def is_tied_to_row(progress: Progress, step: Step, element: Element | None, row: Mapping[str, str]) -> bool:
    """Whether the step names one row by text that the next row cannot replace."""
    words = distinctive_values(progress)
    varies = progress.goal.in_loop or generalise(str(progress.step), words) != str(progress.step)
    words |= row
    in_row = bool(element and element.record) or bool(step.target and step.target.within)
    return (
        varies and in_row and generalise(str(step.target), words) == str(step.target) and "${" not in str(step.target)
    )


def _types_code(step: Step) -> bool:
    words = re.sub(r"\b(post(al)?|zip|country|sort|cost|tax|product|area) code\b", " ", lexicon.plain(str(step.target)))
    return traits_of(step.verb).fills and lexicon.says(words, "one_time", "password")


def mask_codes(run: Run, step: Step) -> None:
    if _types_code(step) and step.value and "${" not in step.value:
        run.world.redactor.add_code(step.value)
