"""One goal through both cycles: plan, attempt, watch, and on an alarm recover."""

from __future__ import annotations

import time
from dataclasses import asdict, replace

from unstuck.agent.attempt import attempt, complete
from unstuck.agent.goal import Goal
from unstuck.agent.locate.recall import page_pattern, to_remember
from unstuck.core.safety.gate import origin_of
from unstuck.core.trace import Event, Symptom
from unstuck.engine.recovery_loop import HASTE, RecoveryLoop
from unstuck.engine.replay import meet_preconditions
from unstuck.engine.run import Run, Stuck

_SPELL = 0.25
_SUSPICION = 1.3
_ABSENT = (Symptom.MISSING, Symptom.HIDDEN, Symptom.DISABLED, Symptom.UNMET, Symptom.VALUE_REFUSED)


async def run_step(run: Run, goal: Goal) -> bool:
    """True when the goal is met, False for an optional one that is not to be had. Otherwise raises Stuck."""
    recovery = RecoveryLoop(run, goal, run_step)
    run.monitor.reset()
    try:
        met = await _cycle(run, goal, recovery)
    except Stuck as stuck:
        await recovery.picture_after()
        raise await recovery.abandon(stuck) from None
    if met:
        enter(run, goal)
    recovery.end(met=met)
    await recovery.picture_after()
    return met


async def _cycle(run: Run, goal: Goal, recovery: RecoveryLoop) -> bool:
    began = time.monotonic()
    while True:
        await meet_preconditions(run, goal, run_step)
        run.screenshots.goal = goal
        # The first spell is short, so that a fault that the step is known for is met at once.
        spell, dispatch = _SPELL if goal.trouble and recovery.patience() != HASTE else HASTE / 2, goal.dispatch
        event = await attempt(run.world, goal, spell)
        if goal.dispatch and not dispatch and not goal.earlier:
            run.monitor.reset()
        if goal.caller and goal.caller.is_kept_waiting(goal):
            await goal.caller.let_go_on(goal)
            began = goal.began = time.monotonic()
            recovery.start_clock()
            continue
        if goal.trouble and not recovery.incident and time.monotonic() - began > _SUSPICION:
            event = await _with_picture(run, event)
        alarm = run.monitor.observe(event, patience=recovery.patience(), overdue=recovery.overdue)
        _trace(run, event)
        if shadowed := run.monitor.in_shadow:
            run.record.add("shadow", step=goal.number, detectors=shadowed)
        if not goal.trouble:
            return True
        if alarm and goal.step.optional and not goal.dispatch and goal.trouble.symptom in _ABSENT:
            return False
        if recovery.is_due(alarm) and await recovery.recover(alarm):
            return True


async def _with_picture(run: Run, event: Event) -> Event:
    """Pixels are dear, so they are looked at only on a page that is neither at rest nor plainly waiting."""
    from unstuck.agent.pixels import perceptual_hash

    if event.after.idle or event.after.busy or event.definite or event.symptom is Symptom.BUSY:
        return event
    return replace(event, after=replace(event.after, phash=await perceptual_hash(run.world)))


def _trace(run: Run, event: Event) -> None:
    run.record.add(
        "event",
        step=event.step,
        action=event.action,
        target=event.target,
        url=event.after.url,
        before=event.before.digest,
        after=event.after.digest,
        sketch=event.after.sketch,
        seconds=round(event.seconds, 4),
        symptom=event.symptom,
        seen=event.seen,
        wrote=event.wrote,
        scores={signal.detector: round(signal.score, 2) for signal in run.monitor.signals},
    )


def enter(run: Run, goal: Goal, *, skipped: bool = False) -> None:
    """Enters a met goal in the journey, the beliefs, the ledger and the memory of elements."""
    world, dispatch = run.world, goal.dispatch
    began_at = {"doc": world.history.checkpoint.doc, "url": world.history.checkpoint.url}
    made = complete(world, goal)
    run.tracker.catch_up()
    if goal.replays:
        run.tracker.restore(goal.replays.fact)
    if run.depth and not (dispatch and dispatch.wrote and goal.path.endswith("~taught")):
        world.ledger.void(goal.path)
    else:
        value = bool(goal.value) if goal.step.verb == "peek" else goal.value
        data = {"value": value, "skipped": skipped, "content": goal.view.content, "url": goal.view.url}
        if made:
            move, arrival = made
            element = {
                name: getattr(move.element, name) for name in ("role", "name", "type", "key", "expanded", "in_modal")
            }
            data |= {
                "began_at": began_at,
                "arrival": asdict(arrival),
                "element": element,
                "held": move.reading is not None,
                "stored": move.stored,
                "subject": move.subject,
            }
        world.ledger.done(goal.path, str(goal.step), goal.number, **data)
    if dispatch and dispatch.element and goal.key and dispatch.element.role != "pixels" and not skipped:
        url = dispatch.before.url
        world.memory.remember(origin_of(url), goal.key, page_pattern(url), to_remember(dispatch.element, goal))
