"""What `reach` and `do` share: both state an outcome, and leave the actions to be chosen while they run."""

from __future__ import annotations

from dataclasses import replace

from unstuck.agent.goal import Goal
from unstuck.agent.progress import Progress
from unstuck.agent.verbs import start
from unstuck.agent.verify.messages import negated
from unstuck.agent.world import World
from unstuck.core.element import Element
from unstuck.core.incident import Stop
from unstuck.core.safety.write_states import WriteState
from unstuck.core.task import Step
from unstuck.engine.bookkeeping import record_doubt
from unstuck.engine.interpreter import Interpreter

# For an action whose next step is not known yet, so that it is not taken for the task's last.
MORE_TO_COME = (Step("wait"),)


def start_part(
    whole: Progress, step: Step, path: str, element: Element | None, *, proposed: bool = False, may_write: bool = True
) -> Progress:
    goal = Goal(step, path, whole.goal.number, row=whole.goal.row, upcoming=MORE_TO_COME, item=whole.goal.item)
    return start(replace(goal, chosen=element, is_proposed=proposed, may_write=may_write))


async def was_reached(interpreter: Interpreter, whole: Progress) -> bool:
    """On resuming. A step that was cut short after a write cannot be started over."""
    earlier, goal = interpreter.run.world.ledger.earlier, whole.goal
    parts = [entry for path, entry in earlier.items() if path.startswith(f"{goal.path}/")]
    if goal.path in earlier and earlier[goal.path].status is WriteState.DONE:
        if arrived := [entry for entry in parts if "arrival" in entry.data]:
            last = max(arrived, key=lambda entry: int(entry.path.rpartition(".")[2]))
            back = replace(goal, step=Step("goto", value=last.data["arrival"]["url"]), path=last.path)
            await interpreter.achieve(start(back), listed=False)
        return True
    if any(entry.in_doubt or entry.data.get("arrival", {}).get("wrote") for entry in parts):
        raise Stop("needs_human", f"step {goal.number}, {whole.step}, was cut short after a write; finish it by hand")
    return False


def is_met(whole: Progress, shown: bool, stale: int, *, acted: bool) -> bool:
    """`stale` is how often the page showed the wanted text before the first action."""
    condition, view = whole.step.condition, whole.view
    if not shown or not condition or (not acted and whole.step.using):
        return False
    if condition.text and view.text_lines and all(negated(condition.text, line) for line in view.text_lines):
        return False
    return not stale or view.text_count > stale or (view.text_fresh > 0 and not view.held)


def doubt_last_write(world: World, whole: Progress, part: Progress) -> None:
    record_doubt(world, part, f"it was sent, and {whole.step.condition} did not follow")
