"""What an operator did for a step, kept as a case and adapted to the next row or run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from unstuck.agent.goal import Goal
from unstuck.agent.scene import Scene
from unstuck.agent.tactics.remedy import Remedy, authorize_retry
from unstuck.agent.verify.conditions import holds
from unstuck.core.element import Element
from unstuck.core.errors import TaskError
from unstuck.core.incident import Incident
from unstuck.core.language import lexicon
from unstuck.core.task import Step
from unstuck.core.templates import generalise
from unstuck.engine.heals import note_heal
from unstuck.engine.replay import RunStep, nested
from unstuck.engine.run import Run, Stuck
from unstuck.recovery.cases import Problem
from unstuck.recovery.strategies import LESSON
from unstuck.tasks.data import step_from_data, step_to_data
from unstuck.tasks.variables import expand_step


def telling_words(goal: Goal) -> dict[str, str]:
    """The row's values that would not turn up in a label by chance."""
    return {name: value for name, value in goal.row.items() if len(value) > 2 or value in str(goal.step.target)}


async def take_step(run: Run, goal: Goal, step: Step, number: int, run_step: RunStep, *, timeout: float = 10) -> Goal:
    """A step that a person gave, now or in an earlier run. It passes the same ledger and checks as the task's own."""
    step = replace(expand_step(step, run.names), timeout=step.timeout or timeout, place=goal.step.place)
    subgoal = Goal(step, f"{goal.path}.{number}~taught", goal.number, row=goal.row, upcoming=(goal.step,))
    with nested(run):
        await run_step(run, subgoal)
    return subgoal


async def replay_lesson(run: Run, scene: Scene, params: Mapping[str, Any], run_step: RunStep) -> Remedy | None:
    goal, instead = scene.goal, bool(params.get("instead"))
    try:
        steps = [step_from_data(each) for each in params.get("steps", ())]
    except (TaskError, TypeError):
        return None
    if not steps or run.depth or goal.view.busy or not authorize_retry(run.world, goal):
        return None
    if instead and not steps[-1].expect:
        steps[-1] = replace(steps[-1], expect=goal.step.expect)
    detail = f"as a person did before: {'; '.join(map(str, steps))}"
    for number, step in enumerate(steps):
        # A write that an interrupted run already made for this step is not made again.
        earlier = run.world.ledger.earlier.get(f"{goal.path}.{number}~taught")
        try:
            if not (earlier and earlier.data.get("arrival")):
                await take_step(run, goal, step, number, run_step)
        except Stuck:
            if any(entry.path.endswith("~taught") for entry in run.world.ledger.in_doubt()):
                raise
            return Remedy(detail, hopeful=False)
    return Remedy(detail, meets_goal=instead, lead_in=() if instead else tuple(steps))


async def effect_shows(run: Run, goal: Goal) -> bool:
    expect = goal.step.expect
    return bool(expect and await holds(run.world, expect, await run.world.look(expect)))


def keep_lesson(run: Run, goal: Goal, site: str, incident: Incident, steps: Sequence[Step], *, instead: bool) -> None:
    """Never a secret, a code or the answer to a check for people: a lesson that needs one is not kept at all."""
    data = [step_to_data(step) for step in steps]
    private = any(lexicon.says(str(step.target), "challenge") or _types_code(step) for step in steps)
    if not steps or private or incident.cause == "human_check" or run.world.redactor.clean(data) != data:
        return
    note_heal(run, goal, [Remedy("", lead_in=() if instead else tuple(steps))])
    if not run.learns:
        return
    params = {"steps": generalise(data, telling_words(goal)), "instead": instead}
    run.cases.retain(Problem(site, goal.key, incident.symptom, incident.cause), LESSON, params, True, 1.0)


def is_tied_to_row(goal: Goal, step: Step, element: Element | None) -> bool:
    """It acted on one row, by words that the next row's variables cannot replace."""
    words = telling_words(goal)
    varies = goal.in_loop or generalise(str(goal.step), words) != str(goal.step)
    in_row = bool(element and element.record) or bool(step.target and step.target.within)
    return (
        varies and in_row and generalise(str(step.target), words) == str(step.target) and "${" not in str(step.target)
    )


def _types_code(step: Step) -> bool:
    words = lexicon.plain(str(step.target))
    harmless = any(kind in words for kind in ("post", "zip", "country", "sort code", "cost", "tax", "product", "area"))
    return step.verb == "fill" and lexicon.says(words, "one_time", "password") and not harmless


def hide_codes(run: Run, step: Step) -> None:
    if _types_code(step) and step.value and "${" not in step.value:
        run.world.redactor.add(step.value)
