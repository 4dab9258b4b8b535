"""Carries out the operators that the planner chooses: sign in, return to a page, redo a move."""

from __future__ import annotations

import contextlib
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from urllib.parse import urlsplit

from unstuck.agent import planner
from unstuck.agent.goal import TRIGGERS, TYPING, Goal
from unstuck.agent.history import SIGNED_IN, Arrival, History, ReplayableAction
from unstuck.agent.view import without_counts
from unstuck.core.incident import Incident
from unstuck.core.language.records import RecordId, Sameness, compare_records, same_row
from unstuck.core.safety.gate import origin_of
from unstuck.core.trace import Symptom
from unstuck.engine.belief_tracker import BeliefTracker
from unstuck.engine.run import Run, Stuck

RunStep = Callable[[Run, Goal], Awaitable[bool]]
_DEEPEST = 3
_MOST_OPERATORS = 700


async def meet_preconditions(run: Run, goal: Goal, run_step: RunStep) -> None:
    run.tracker.catch_up()
    if "planner" in run.options.without:
        return
    for _ in range(_MOST_OPERATORS):
        if not (plan := planner.plan(goal, run.world.history, run.tracker.beliefs)):
            return
        if run.depth >= _DEEPEST:
            break
        run.record.add("plan", step=goal.number, operators=[str(each) for each in plan[:12]])
        with nested(run):
            if plan[0].move:
                await _redo(run, goal, plan[0].move, run_step)
            elif plan[0].kind == "sign_in":
                await _sign_in(run, goal, run_step)
            else:
                await _return(run, goal)
        run.tracker.catch_up()
        run.monitor.reset()
    raise _cannot(goal, "the way back keeps failing")


@contextlib.contextmanager
def nested(run: Run) -> Iterator[None]:
    run.depth += 1
    try:
        yield
    finally:
        run.depth -= 1


def _cannot(goal: Goal, reason: str) -> Stuck:
    symptom = goal.trouble.symptom if goal.trouble else Symptom.VALUE_LOST
    return Stuck(Incident(goal.number, str(goal.step), str(goal.step.place), symptom, goal.expected, reason))


async def _return(run: Run, goal: Goal) -> None:
    world, checkpoint = run.world, run.world.history.checkpoint
    # A page that asks before it deletes has such an address too, and shows it by having a form.
    has_form = any(each.element and each.element.submits.startswith("post") for each in goal.earlier)
    if not (has_form or checkpoint.actions) and (objection := world.gate.check_visit(checkpoint.url)):
        raise _cannot(goal, objection)
    if not checkpoint.replayable:
        raise _cannot(goal, "too much was done on the page to do it all again")
    await world.load(checkpoint.url)
    view = await world.settled(world.policy.busy_patience)
    if checkpoint.posted and checkpoint.source:
        form_address, submitted = checkpoint.source
        # The reply to a POST has no address of its own. The form's page is the nearest thing.
        if view.status in (400, 404, 405) and not checkpoint.actions and not world.gate.check_visit(form_address):
            await world.load(form_address)
            view, checkpoint.url = await world.settled(world.policy.busy_patience), form_address
        shown = (await world.find(goal.step.target, goal.step.verb))[0] if goal.step.target else []
        old = submitted.element
        if goal.key != submitted.memory_key and any(
            (e.name, e.submits) == (old.name, old.submits) and same_row(old, e) for e in shown
        ):
            raise _cannot(goal, f"the page is back before {submitted.step}, whose write is not made again")
    was, now = without_counts(checkpoint.heading), without_counts(view.heading)
    if (
        compare_records(RecordId(heading=was), RecordId(heading=now)) is Sameness.DIFFERENT
        and not view.error
        and not checkpoint.posted
    ):
        raise _cannot(goal, f'the page was about "{was}" and is now about "{now}"')
    checkpoint.doc, checkpoint.posted, goal.substitute = view.doc, False, None
    run.tracker.restore(checkpoint.fact)


async def _redo(run: Run, goal: Goal, move: ReplayableAction, run_step: RunStep) -> None:
    world, step = run.world, move.step
    view = await world.settled(world.policy.busy_patience)
    if step.verb in TRIGGERS:
        shown = (await world.find(step.target, step.verb))[0] if step.target else []
        is_open = move.element.expanded is False and len(shown) == 1 and shown[0].expanded
        # The page kept what the click stored, and a second would add to it.
        if is_open or (move.stored and view.digest != move.digest_before):
            move.doc = view.doc
            run.tracker.restore(move.fact)
            return
    again = replace(step, expect=step.expect if step.verb in TRIGGERS and not move.soft else None, confirm=None)
    again = replace(again, optional=move.soft, timeout=min(step.timeout or 15, 15))
    path = f"{move.key.partition('~')[0]}~redo"
    subgoal = Goal(again, path, goal.number, move.memory_key, move.row, upcoming=(goal.step,), replays=move)
    # It wrote nothing the first time, and must not now.
    async with contextlib.AsyncExitStack() as stack:
        forbids = world.session.network.holding(lambda method, url: method != "GET" and subgoal.dispatch is not None)
        held = await stack.enter_async_context(forbids) if step.verb not in TYPING else []
        met = await run_step(run, subgoal)
    if held:
        raise _cannot(goal, f"doing {step} again would have sent {held[0]}")
    if not met and move in world.history.checkpoint.actions:
        world.history.checkpoint.actions.remove(move)


async def _sign_in(run: Run, goal: Goal, run_step: RunStep) -> None:
    """The task's own steps, from the page where it took them, on a journey of their own."""
    world, login = run.world, run.world.history.login
    assert login
    await world.load(login.start)
    view = await world.settled(world.policy.busy_patience, timers=1000)
    if origin_of(view.url) not in (origin_of(login.start), origin_of(login.url)):
        raise _cannot(goal, f"the login page now leads to {urlsplit(view.url).netloc}, which is not given the password")
    first = login.actions[0].step
    if view.error or view.asks_for_password or not first.target or (await world.find(first.target, first.verb))[0]:
        kept = world.history, run.tracker, world.last
        world.history, world.last = History(), None
        world.history.follow(Arrival.at(view))
        run.tracker = BeliefTracker(world.history)
        try:
            for index, move in enumerate(login.actions):
                rest = tuple(each.step for each in login.actions[index + 1 :]) or (goal.step,)
                step = move.step if move is not login.actions[-1] else replace(move.step, expect=None)
                await run_step(
                    run, Goal(step, f"{move.key}~login", goal.number, move.memory_key, move.row, upcoming=rest)
                )
        finally:
            world.history, run.tracker, world.last = kept
    run.tracker.restore(SIGNED_IN)
