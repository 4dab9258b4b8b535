"""Enters a finished step's action in the history."""

from __future__ import annotations

from unstuck.agent.history import Arrival, ReplayableAction
from unstuck.agent.progress import Progress
from unstuck.agent.verify.messages import note_opening_marks
from unstuck.agent.verify.writes import is_login
from unstuck.agent.world import World
from unstuck.core.element import Element
from unstuck.core.safety.gate import acts

_MOST_NOTICES = 200


def complete(world: World, progress: Progress) -> tuple[ReplayableAction, Arrival] | None:
    if not (dispatch := progress.dispatch):
        return None
    goal, view, history = progress.goal, progress.view, world.history
    arrival = Arrival.at(view, wrote=dispatch.wrote, signed_in=is_login(world, progress))
    action = _as_replayable(progress)
    note_opening_marks(world, progress)
    if (
        (arrival.signed_in or not dispatch.wrote)
        and not progress.on_same_page
        and len(world.standing_notices) < _MOST_NOTICES
    ):
        world.standing_notices.update(view.notices)
    was_held, action.reading = action.reading is not None, None
    if progress.on_same_page and not arrival.signed_in and not goal.replays:
        history.release(view, action, progress.name, is_local=not world.session.network.since(dispatch.mark))
    if progress.traits.sets_value and (was_held or not goal.replays):
        action.reading = view.held.get(goal.path)
    history.record(action, arrival)
    if not view.error and view.url.startswith(("http", "file")) and len(world.session.tabs) == 1:
        world.gate.admit(view.url)
    world.last = progress
    return action, arrival


def _as_replayable(progress: Progress) -> ReplayableAction:
    goal, view, dispatch = progress.goal, progress.view, progress.made
    action = goal.replays or ReplayableAction(
        progress.step, progress.traits, goal.path, memory_key=goal.key, row=goal.row
    )
    action.key, action.element, action.doc = goal.path, dispatch.element or Element(), view.doc
    action.stored, action.digest_before, action.was = dispatch.stored, dispatch.before.digest, dispatch.was
    action.followed_link = bool(action.element.href) and view.url != dispatch.before.url and not acts(progress.name)
    action.subject = view.subject if progress.traits.clicks and view.subject != dispatch.before.subject else ""
    return action
