"""What is written down when a step ends: in the history, the beliefs, the ledger and the memory of elements."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial
from typing import Any

from unstuck.agent.completion import complete
from unstuck.agent.history import Arrival, ReplayableAction
from unstuck.agent.locate.recall import page_pattern, to_remember
from unstuck.agent.progress import Progress
from unstuck.agent.verify.remembered import accepted_writes, remember_writes
from unstuck.agent.verify.writes import is_login, may_write_by_get, what_was_sent
from unstuck.agent.world import World
from unstuck.core.safety.gate import acts, origin_of
from unstuck.core.safety.replies import Outcome
from unstuck.core.safety.write_states import WriteEvent
from unstuck.core.trace import Symptom
from unstuck.engine.run import Run
from unstuck.engine.step_ids import is_taught

_ELEMENT_FIELDS = ("role", "name", "type", "key", "expanded", "in_modal")


def record_step(run: Run, progress: Progress, *, skipped: bool = False) -> None:
    world, goal, view = run.world, progress.goal, progress.view
    began_at = {"doc": world.history.checkpoint.doc, "url": world.history.checkpoint.url}
    by_get = bool(progress.dispatch) and not progress.wrote and may_write_by_get(world, progress)
    made = complete(world, progress)
    run.tracker.catch_up()
    if goal.replays:
        run.tracker.restore(goal.replays.fact)
    # A step that recovery made is not the task's, and matters to a resumed run only if a person's step wrote.
    if run.depth and not (progress.wrote and is_taught(goal.path)):
        world.ledger.settle(goal.path, WriteEvent.DISPROVE)
    else:
        data = {"value": progress.value, "skipped": skipped, "content": view.content, "url": view.url}
        data |= {"warnings": list(progress.warnings)} if progress.warnings else {}
        data |= {"may_have_written": True} if by_get else {}
        way_back = {"began_at": began_at, **_for_resuming(*made)} if made else {}
        world.ledger.done(goal.path, str(progress.step), goal.number, **data, **way_back)
    if not skipped:
        run.chores.put_off(partial(_remember_element, world, progress))
        # The next round of a loop is compared with a write.
        if progress.wrote:
            remember_writes(world, progress, accepted_writes(world, progress))
        else:
            run.chores.put_off(partial(remember_writes, world, progress, []))
        _conclude(world, progress, "done")


def _for_resuming(action: ReplayableAction, arrival: Arrival) -> dict[str, Any]:
    return {
        "arrival": asdict(arrival),
        "element": {name: getattr(action.element, name) for name in _ELEMENT_FIELDS},
        "held": action.reading is not None,
        "stored": action.stored,
        "subject": action.subject,
    }


def _remember_element(world: World, progress: Progress) -> None:
    dispatch, key = progress.dispatch, progress.goal.key
    if dispatch and dispatch.element and key and dispatch.element.role != "pixels":
        url = dispatch.before.url
        world.memory.remember(origin_of(url), key, page_pattern(url), to_remember(dispatch.element, progress))


def record_failure(world: World, progress: Progress, reason: str) -> bool:
    """Closes the ledger's entry of a step that was not done. Returns whether its write is in doubt."""
    if not progress.dispatch:
        return False
    step, dispatch = progress.step, progress.made
    is_harmless = step.repeatable or progress.traits.navigates or is_login(world, progress)
    may_have_landed = _may_have_written(world, progress) and not is_harmless and not dispatch.disproved
    if may_have_landed or (not step.resend and dispatch.wrote and not dispatch.released):
        record_doubt(world, progress, reason)
        return True
    is_rejected = dispatch.verdict.outcome in (Outcome.FAILED, Outcome.ACCEPTED) and not is_harmless
    world.ledger.settle(progress.goal.path, WriteEvent.REJECT if is_rejected else WriteEvent.DISPROVE)
    _conclude(world, progress, "failed" if is_rejected else "")
    return False


def record_doubt(world: World, progress: Progress, reason: str) -> None:
    goal, values = progress.goal, dict(progress.made.permit.step.values) if progress.dispatch else {}
    was_accepted = bool(progress.dispatch and progress.made.verdict.outcome is Outcome.ACCEPTED)
    details = {"item": goal.item, "values": values, "was_accepted": was_accepted}
    world.ledger.doubt(goal.path, reason, str(progress.step), goal.number, **details)
    _conclude(world, progress, "unknown")


def _conclude(world: World, progress: Progress, fate: str) -> None:
    if progress.dispatch:
        world.session.firewall.log.conclude(progress.made.permit, fate)


def _may_have_written(world: World, progress: Progress) -> bool:
    sent = what_was_sent(world, progress)
    trouble = progress.trouble
    turned_down = bool(trouble and trouble.symptom is Symptom.OBJECTION and not trouble.is_unsure)
    if sent.outcome is Outcome.ACCEPTED:
        # A form that comes back with its errors was not taken. An accepted fetch was, whatever the page adds.
        return progress.traits.triggers and not (turned_down and progress.view.posted)
    if sent.outcome is Outcome.NONE:
        may_act = acts(progress.name) or progress.made.unseen_write or may_write_by_get(world, progress)
        # The reply to a socket frame is not read, so the page's words cannot show that it was refused.
        return sent.unexplained and may_act and (not turned_down or bool(progress.view.socket_sends))
    return sent.outcome in (Outcome.PENDING, Outcome.UNKNOWN)
