"""Runs a `reach` step: the planner chooses each action, and each is a goal like any other."""

from __future__ import annotations

import contextlib
import itertools
from dataclasses import replace
from typing import TYPE_CHECKING

from unstuck.agent.browser.session import Interrupted
from unstuck.agent.goal import Goal, Trouble
from unstuck.agent.reach import Choice, ReachPlanner
from unstuck.agent.scene import Scene
from unstuck.agent.tactics.blockers import dismiss_blocker
from unstuck.agent.tactics.remedy import Advice
from unstuck.agent.verify.conditions import holds
from unstuck.agent.verify.page_errors import negated
from unstuck.core.incident import Alarm, Signal, Stop
from unstuck.core.safety.ledger import EntryStatus
from unstuck.core.task import Step
from unstuck.core.trace import Symptom
from unstuck.engine.incidents import stop_for
from unstuck.engine.run import Run
from unstuck.engine.step_ids import Position

if TYPE_CHECKING:
    from unstuck.engine.interpreter import Interpreter

_MOST_ACTIONS = 200
_NO_WAY = Alarm((Signal("progress", 1, "no operator brings the goal nearer"),))


async def reach(interpreter: Interpreter, step: Step, at: Position) -> None:
    run, whole = interpreter.run, interpreter.goal(step, at)
    if "planner" in run.options.without:
        raise Stop("failed", f"step {whole.number} at {step.place}: `reach` needs the planner, which is switched off")
    if await was_reached(interpreter, whole):
        return
    reacher, lacks = ReachPlanner(whole.step), f"{_MOST_ACTIONS} actions did not lead there"
    stale = 0
    for number in range(_MOST_ACTIONS):
        # This also notices an error page or a lapsed login, and waits for a page that is still changing.
        test = await interpreter.holds(step, Position(f"{at.path}/{run.record.id}.{number}", at.upcoming, in_loop=True))
        whole.view = test.view
        if not number and whole.step.using and test.value:
            stale = test.view.text_count
        if is_met(whole, bool(test.value), stale, acted=number > 0):
            run.world.ledger.done(at.path, str(whole.step), whole.number)
            return
        choice = await _choose(run, reacher, whole, stale)
        if isinstance(choice, str):
            lacks = choice
            break
        if choice:
            part = Goal(
                choice.step,
                f"{at.path}/{run.record.id}.{number}",
                whole.number,
                row=whole.row,
                upcoming=(Step("wait"),),
            )
            part.substitute = choice.element
            await interpreter.achieve(part)
            made = part.dispatch
            reacher.entered(choice, made.before if made else whole.view, wrote=bool(made and made.wrote))
    last = run.world.last
    if last and last.dispatch and last.dispatch.wrote and last.path.startswith(at.path) and not reacher.unused:
        run.world.ledger.open(last.path, str(last.step), last.number)
        run.world.ledger.doubt(last.path, f"it was sent, and {whole.step.condition} did not follow")
    raise await stop_for(run, whole, Trouble(Symptom.NO_PLAN, lacks), _NO_WAY)


async def was_reached(interpreter: Interpreter, whole: Goal) -> bool:
    """On resuming: a `reach` or a `do` that was cut short after a write cannot be started over."""
    earlier = interpreter.run.world.ledger.earlier
    parts = [entry for path, entry in earlier.items() if path.startswith(f"{whole.path}/")]
    if whole.path in earlier and earlier[whole.path].status is EntryStatus.DONE:
        if arrived := [entry for entry in parts if "arrival" in entry.data]:
            last = max(arrived, key=lambda entry: int(entry.path.rpartition(".")[2]))
            await interpreter.achieve(
                replace(whole, step=Step("goto", value=last.data["arrival"]["url"]), path=last.path), listed=False
            )
        return True
    if any(entry.in_doubt or entry.data.get("arrival", {}).get("wrote") for entry in parts):
        raise Stop("needs_human", f"step {whole.number}, {whole.step}, was cut short after a write; finish it by hand")
    return False


def is_met(whole: Goal, shown: bool, stale: int, *, acted: bool) -> bool:
    condition, view = whole.step.condition, whole.view
    if not shown or not condition or (not acted and whole.step.using):
        return False
    if condition.text and view.text_lines and all(negated(condition.text, line) for line in view.text_lines):
        return False
    return not stale or view.text_count > stale or (view.text_fresh > 0 and not whole.view.held)


async def _choose(run: Run, reacher: ReachPlanner, whole: Goal, stale: int) -> Choice | str | None:
    """None when the page should be looked at again."""
    world, condition = run.world, whole.step.condition
    assert condition
    waited = 0.0
    for _ in itertools.count():
        with contextlib.suppress(Interrupted):
            scene = Scene(world, whole, Trouble(Symptom.MISSING, ""))
            last = world.last.dispatch if world.last and world.last.path.startswith(whole.path) else None
            # After a write, a button that is still there is not pressed until the page has had time to answer.
            settling = bool(last and last.wrote and not whole.view.idle and waited < world.policy.patience)
            choice = "" if settling else await reacher.choose(scene)
            if not isinstance(choice, str):
                return choice
            if (
                choice
                and not run.options.strict
                and (cleared := await dismiss_blocker(scene, Advice()))
                and cleared.hopeful
            ):
                return None
            if choice and (whole.view.idle or waited > (whole.step.timeout or world.policy.confirm_timeout)):
                return choice
            await world.session.pause(0.2)
            waited += 0.2
            whole.view = await world.look(condition)
            if is_met(whole, await holds(world, condition, whole.view), stale, acted=True):
                return None
    return None
