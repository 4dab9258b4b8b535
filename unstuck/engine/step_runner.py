"""One step through both cycles: plan, attempt, watch, and on an alert recover."""

from __future__ import annotations

import time
from dataclasses import replace

from unstuck.agent.attempt import attempt
from unstuck.agent.progress import Progress
from unstuck.agent.verify.held import SentByHand
from unstuck.core.incident import Alarm
from unstuck.core.trace import Event, Symptom
from unstuck.engine.bookkeeping import record_step
from unstuck.engine.by_hand import record_done_by_hand
from unstuck.engine.recovery_loop import SHORT_PATIENCE, RecoveryLoop
from unstuck.engine.replay import meet_preconditions
from unstuck.engine.run import Run, Stuck
from unstuck.recovery.escalation import stuck_key

_ATTEMPT_SECONDS = 0.25
_SCREENSHOT_AFTER = 1.3
_ABSENT = (Symptom.MISSING, Symptom.HIDDEN, Symptom.DISABLED, Symptom.UNMET, Symptom.VALUE_REFUSED)


async def achieve(run: Run, progress: Progress) -> bool:
    """True when the step is done, with a person's help if need be, and False when it is skipped. Raises Stop."""
    while True:
        try:
            return await _achieve(run, progress)
        except SentByHand as sent:
            is_done = await run.escalation.is_done_by_hand(run, progress, sent)
            run.world.ledger.manual.drop(sent.path)
        if is_done:
            record_done_by_hand(run, progress, wrote=True, is_lost=True)
            return True
        # The page may take the held write for one that failed, or went through.
        progress.note_page_spoiled()
        progress.start_over()


async def _achieve(run: Run, progress: Progress) -> bool:
    told_to_skip = run.options.resume and run.questions.was_told_to_skip(stuck_key(progress.goal.path))
    try:
        if not told_to_skip and await run_step(run, progress):
            return True
    except Stuck as stuck:
        incident = stuck.incident
    else:
        record_step(run, progress, skipped=True)
        return False
    return await run.escalation.resolve(run, progress, incident)


async def run_step(run: Run, progress: Progress) -> bool:
    """True when the step is done, False for an optional one whose target is absent. Otherwise raises Stuck."""
    recovery = RecoveryLoop(run, progress)
    run.monitor.reset()
    try:
        done = await _attempt_and_recover(run, progress, recovery)
    except Stuck as stuck:
        await recovery.picture_after()
        raise await recovery.abandon(stuck) from None
    if done:
        record_step(run, progress)
    recovery.end(done=done)
    await recovery.picture_after()
    return done


async def _attempt_and_recover(run: Run, progress: Progress, recovery: RecoveryLoop) -> bool:
    if caller := progress.caller:
        await caller.go_first(progress, recovery.is_known)
        recovery.start_clock()
    began = time.monotonic()
    while True:
        if progress.page_is_spoiled:
            run.tracker.give_up([run.world.history.checkpoint.fact])
            progress.note_page_restored()
        await meet_preconditions(run, progress, run_step)
        event = await _attempt(run, progress, recovery)
        if caller and caller.is_kept_waiting():
            await caller.let_go_on(progress)
            progress.restart_clock()
            recovery.start_clock()
            began = progress.began
            continue
        if caller and progress.trouble and caller.may_yet_succeed(progress):
            run.monitor.observe(event, patience=recovery.patience(), overdue=False)
            recovery.start_clock()
            continue
        if progress.trouble and not recovery.incident and time.monotonic() - began > _SCREENSHOT_AFTER:
            event = await _with_phash(run, event)
        alarm = _watch(run, event, recovery)
        if not progress.trouble:
            return True
        if alarm and progress.step.optional and not progress.dispatch and progress.trouble.symptom in _ABSENT:
            return False
        if recovery.is_due(alarm) and await recovery.recover(alarm):
            return True


async def _attempt(run: Run, progress: Progress, recovery: RecoveryLoop) -> Event:
    run.screenshots.progress, had_acted = progress, progress.dispatch is not None
    # The first attempt is short, so that a fault that the step is known for is dealt with at once.
    is_short = not progress.trouble or recovery.patience() == SHORT_PATIENCE
    event = await attempt(run.world, progress, SHORT_PATIENCE / 2 if is_short else _ATTEMPT_SECONDS)
    if progress.dispatch and not had_acted and not progress.earlier:
        run.monitor.reset()
    return event


async def _with_phash(run: Run, event: Event) -> Event:
    """A screenshot is slow, so one is taken only of a page that is neither idle nor plainly waiting."""
    from unstuck.agent.pixels import perceptual_hash

    if event.after.idle or event.after.busy or event.definite or event.symptom is Symptom.BUSY:
        return event
    return replace(event, after=replace(event.after, phash=await perceptual_hash(run.world)))


def _watch(run: Run, event: Event, recovery: RecoveryLoop) -> Alarm | None:
    """Shows the event to the monitor, and adds both to the run's record."""
    alarm = run.monitor.observe(event, patience=recovery.patience(), overdue=recovery.overdue)
    recovery.note(event, alarm)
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
    if shadowed := run.monitor.in_shadow:
        run.record.add("shadow", step=event.step, detectors=shadowed)
    return alarm
