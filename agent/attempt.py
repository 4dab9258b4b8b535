"""One spell of trying for a goal: perceive, act if that is still to do, verify."""

from __future__ import annotations

import time

from unstuck.agent.actions._base import perform
from unstuck.agent.browser.session import Interrupted, Unresponsive
from unstuck.agent.goal import CLICKS, TYPING, Goal, Trouble
from unstuck.agent.history import Arrival, ReplayableAction
from unstuck.agent.verify.effects import verify
from unstuck.agent.verify.inspection import ScriptFailed
from unstuck.agent.verify.writes import is_login
from unstuck.agent.world import World
from unstuck.core.element import Element
from unstuck.core.language.words import tokens
from unstuck.core.trace import Event, Symptom


async def attempt(world: World, goal: Goal, seconds: float) -> Event:
    """Tries until the goal is met, plainly fails, or `seconds` are over. Leaves any shortfall in `goal.trouble`."""
    began, before, world.frame = time.monotonic(), goal.view, goal.step.frame
    while True:
        trouble = await _try_once(world, goal)
        goal.trouble = trouble = await goal.caller.review(goal, trouble) if goal.caller else trouble
        before = before if before.doc else goal.dispatch.before if goal.dispatch else goal.view
        left = began + seconds - time.monotonic()
        if trouble is None or trouble.definite or left <= 0 or (goal.caller and goal.caller.is_kept_waiting(goal)):
            break
        await world.session.pause(min(left, 0.05))
    step, network = goal.step, world.session.network
    goal.view.busy = network.busy
    goal.view.idle &= not goal.view.busy
    return Event(
        goal.number,
        step.verb,
        str(step.target or step.condition or step.expect or step.value or ""),
        before.state,
        goal.view.state,
        time.monotonic() - began,
        trouble.symptom if trouble else None,
        trouble.seen if trouble else "",
        definite=bool(trouble and trouble.definite),
        wrote=bool(goal.dispatch and goal.dispatch.wrote),
        proximity=_proximity(goal) if trouble else 1.0,
    )


def _proximity(goal: Goal) -> float:
    sought = set(tokens(goal.step.expect.text or "" if goal.dispatch and goal.step.expect else goal.name))
    shown = set(tokens(" ".join([goal.view.words, *goal.view.added])))
    return len(sought & shown) / len(sought) if sought else 0.0


async def _try_once(world: World, goal: Goal) -> Trouble | None:
    try:
        if not goal.dispatch:
            if world.session.network.navigating and goal.step.verb != "goto":
                return Trouble(Symptom.BUSY, "a page is loading")
            trouble = await perform(world, goal)
            if trouble or not goal.dispatch:
                return trouble
        return await verify(world, goal)
    except Interrupted as interruption:
        said = str(interruption)
        return Trouble(
            Symptom.BUSY, "the page was changing" + ("" if "destroyed" in said or not said else f" ({said})")
        )
    except ScriptFailed as failure:
        # A condition may come good, as when it reads an element that is yet to appear.
        return Trouble(Symptom.UNMET, str(failure))
    except Unresponsive as reason:
        return Trouble(Symptom.UNRESPONSIVE, str(reason), definite=True)


def complete(world: World, goal: Goal) -> tuple[ReplayableAction, Arrival] | None:
    """Enters a met goal's action in the journey."""
    dispatch, view, history = goal.dispatch, goal.view, world.history
    if not dispatch:
        return None
    arrival = Arrival.at(view, wrote=dispatch.wrote, signed_in=is_login(world, goal))
    move = goal.replays or ReplayableAction(goal.step, goal.path, Element(), view.doc, goal.key, goal.row)
    move.key, move.element, move.doc = goal.path, dispatch.element or Element(), view.doc
    move.stored, move.digest_before = dispatch.stored, dispatch.before.digest
    move.subject = view.subject if goal.step.verb in CLICKS and view.subject != dispatch.before.subject else ""
    held_before, move.reading = move.reading, None
    if view.doc == dispatch.before.doc and not arrival.signed_in and not goal.replays:
        history.release(view, goal.step, goal.name, is_local=not world.session.network.since(dispatch.mark))
    if goal.step.verb in TYPING and (held_before is not None or not goal.replays):
        move.reading = view.held.get(goal.path)
    history.record(move, arrival)
    if not view.error and view.url.startswith(("http", "file")) and len(world.session.tabs) == 1:
        world.gate.admit(view.url)
    world.last = goal
    return move, arrival
