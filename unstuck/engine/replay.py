"""Carries out the operators that the planner chooses: sign in, return to a page, redo an action."""

from __future__ import annotations

import contextlib
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from urllib.parse import urlsplit

from unstuck.agent import planner
from unstuck.agent.goal import Goal
from unstuck.agent.history import SIGNED_IN, Arrival, History, Login, ReplayableAction
from unstuck.agent.loading import risk_of_loading
from unstuck.agent.progress import Progress
from unstuck.agent.verbs import start
from unstuck.agent.view import View, without_counts
from unstuck.agent.world import World
from unstuck.core.incident import Incident
from unstuck.core.language.records import RecordId, Sameness, compare_records, same_row
from unstuck.core.safety.gate import origin_of
from unstuck.core.trace import Symptom
from unstuck.engine.belief_tracker import BeliefTracker
from unstuck.engine.run import Run, Stuck
from unstuck.engine.step_ids import login_path, redo_path

# The step runner, which calls this module and is called back for each action that is redone.
RunStep = Callable[[Run, Progress], Awaitable[bool]]
_DEEPEST = 3
_MOST_OPERATORS = 700
_REDO_TIMEOUT = 15


async def meet_preconditions(run: Run, progress: Progress, run_step: RunStep) -> None:
    run.tracker.catch_up()
    if "planner" in run.options.without:
        return
    for _ in range(_MOST_OPERATORS):
        if not (plan := planner.plan(progress, run.world.history, run.tracker.beliefs)):
            return
        if run.depth >= _DEEPEST:
            break
        run.record.add("plan", step=progress.goal.number, operators=[str(each) for each in plan[:12]])
        with nested(run):
            if plan[0].action:
                await _redo(run, progress, plan[0].action, run_step)
            elif plan[0].kind == "sign_in":
                await _sign_in(run, progress, run_step)
            else:
                await _return(run, progress)
        run.tracker.catch_up()
        run.monitor.reset()
    raise _cannot(progress, "the way back keeps failing")


@contextlib.contextmanager
def nested(run: Run) -> Iterator[None]:
    run.depth += 1
    try:
        yield
    finally:
        run.depth -= 1


def _cannot(progress: Progress, reason: str) -> Stuck:
    step, symptom = progress.step, progress.trouble.symptom if progress.trouble else Symptom.VALUE_LOST
    return Stuck(Incident(progress.goal.number, str(step), str(step.place), symptom, progress.expected, reason))


async def _return(run: Run, progress: Progress) -> None:
    world, checkpoint = run.world, run.world.history.checkpoint
    # A page that asks before it deletes has a risky address too, and shows that it is a page by having a form.
    has_form = any(each.element and each.element.submits.startswith("post") for each in progress.earlier)
    is_page = (has_form or checkpoint.actions) and checkpoint.url not in world.session.firewall.once_only_urls
    if not is_page and (objection := risk_of_loading(world, progress, checkpoint.url)):
        raise _cannot(progress, objection)
    if not checkpoint.replayable:
        raise _cannot(progress, "too much was done on the page to do it all again")
    view = await _load(world, checkpoint.url)
    if checkpoint.posted and checkpoint.source:
        view = await _instead_of_reply(world, progress, view, *checkpoint.source)
    was, now = RecordId(heading=without_counts(checkpoint.heading)), RecordId(heading=without_counts(view.heading))
    if compare_records(was, now) is Sameness.DIFFERENT and not view.error and not checkpoint.posted:
        raise _cannot(progress, f'the page was about "{was}" and is now about "{now}"')
    checkpoint.doc, checkpoint.posted = view.doc, False
    progress.use_substitute(None)
    run.tracker.restore(checkpoint.fact)


async def _load(world: World, url: str, timers: int = 0) -> View:
    await world.load(url)
    return await world.settled(world.policy.busy_patience, timers)


async def _instead_of_reply(world: World, progress: Progress, view: View, form: str, submit: ReplayableAction) -> View:
    """The reply to a POST has no address of its own. The form's page is the nearest thing."""
    checkpoint, old = world.history.checkpoint, submit.element
    if view.status in (400, 404, 405) and not checkpoint.actions and not world.gate.check_visit(form):
        view, checkpoint.url = await _load(world, form), form
    shown = await world.shown(progress.step.target, progress.traits.finds)
    is_back = any((each.name, each.submits) == (old.name, old.submits) and same_row(old, each) for each in shown)
    if is_back and progress.goal.key != submit.memory_key:
        raise _cannot(progress, f"the page is back before {submit.step}, whose write is not made again")
    return view


async def _redo(run: Run, progress: Progress, action: ReplayableAction, run_step: RunStep) -> None:
    world, step = run.world, action.step
    view = await world.settled(world.policy.busy_patience)
    if action.traits.triggers and await _still_holds(world, action, view):
        action.doc = view.doc
        run.tracker.restore(action.fact)
        return
    expect = step.expect if action.traits.triggers and not action.predates_write else None
    timeout = min(step.timeout or _REDO_TIMEOUT, _REDO_TIMEOUT)
    again = replace(step, expect=expect, confirm=None, optional=action.predates_write, timeout=timeout)
    path, number = redo_path(action.key), progress.goal.number
    goal = Goal(again, path, number, action.memory_key, action.row, upcoming=(progress.step,), replays=action)
    # A click wrote nothing the first time, and must not now. A field may save the same value again.
    redo = start(replace(goal, item=progress.goal.item, may_write=action.traits.sets_value))
    try:
        done = await run_step(run, redo)
    except Stuck:
        if redo.held:
            raise _cannot(progress, f"doing {step} again would have sent {redo.held}") from None
        raise
    if not done and action in world.history.checkpoint.actions:
        world.history.checkpoint.actions.remove(action)


async def _still_holds(world: World, action: ReplayableAction, view: View) -> bool:
    """A second click would close what is open, or add to what the page has stored. A link does neither."""
    shown = await world.shown(action.step.target, action.traits.finds)
    is_open = action.element.expanded is False and len(shown) == 1 and bool(shown[0].expanded)
    return is_open or (action.stored and not action.followed_link and view.digest != action.digest_before)


async def _sign_in(run: Run, progress: Progress, run_step: RunStep) -> None:
    world, login = run.world, run.world.history.login
    assert login
    view = await _load(world, login.start, timers=1000)
    if origin_of(view.url) not in (origin_of(login.start), origin_of(login.url)):
        host = urlsplit(view.url).netloc
        raise _cannot(progress, f"the login page now leads to {host}, which is not given the password")
    target, kind = login.actions[0].step.target, login.actions[0].traits.finds
    if view.error or view.asks_for_password or not target or await world.shown(target, kind):
        with _own_history(run, view):
            await _redo_login(run, progress, login, run_step)
    run.tracker.restore(SIGNED_IN)


@contextlib.contextmanager
def _own_history(run: Run, view: View) -> Iterator[None]:
    """The login's steps must not overwrite the way back to where the task was."""
    world = run.world
    kept = world.history, run.tracker, world.last
    world.history, world.last = History(), None
    world.history.follow(Arrival.at(view))
    run.tracker = BeliefTracker(world.history)
    try:
        yield
    finally:
        world.history, run.tracker, world.last = kept


async def _redo_login(run: Run, progress: Progress, login: Login, run_step: RunStep) -> None:
    await _redo_form(run, progress, login.actions, run_step)
    if login.code_actions:
        # A site that remembers the browser does not ask for a code again.
        first = login.code_actions[0]
        await run.world.settled(run.world.policy.busy_patience, timers=1000)
        if await run.world.shown(first.step.target, first.traits.finds):
            await _redo_form(run, progress, login.code_actions, run_step)


async def _redo_form(run: Run, progress: Progress, actions: Sequence[ReplayableAction], run_step: RunStep) -> None:
    for index, action in enumerate(actions):
        rest = tuple(each.step for each in actions[index + 1 :])
        # This time the login may lead to another page than the one that its last step expects.
        step = action.step if rest else replace(action.step, expect=None)
        path, upcoming = login_path(action.key), rest or (progress.step,)
        await run_step(
            run, start(Goal(step, path, progress.goal.number, action.memory_key, action.row, upcoming=upcoming))
        )
