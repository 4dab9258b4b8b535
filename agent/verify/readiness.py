"""Whether the run is where it thinks it is, with what it thinks it typed, before it acts."""

from __future__ import annotations

import re
import time
from urllib.parse import urldefrag

from unstuck.agent.goal import CLICKS, READING, Goal, Trouble
from unstuck.agent.history import Arrival, Login
from unstuck.agent.view import View, without_counts
from unstuck.agent.world import World
from unstuck.core.element import Element
from unstuck.core.language import lexicon
from unstuck.core.language.records import RecordId, Sameness, compare_records
from unstuck.core.trace import Symptom


def signed_out(world: World, goal: Goal, view: View) -> bool:
    """A login form that the task did not expect, after the task has signed in."""
    history = world.history
    if not history.login or goal.near_password or history.typed_password or lexicon.says(goal.name, "sign_out"):
        return False
    if (
        goal.step.verb == "goto"
        and urldefrag(view.url).url == urldefrag(goal.step.value or "").url == history.login.url
    ):
        return False
    return view.asks_for_password or _asks_for_name(history.login, view) or view.status == 401


def _asks_for_name(login: Login, view: View) -> bool:
    """The first page of a login in two. Its address may also be that of the home page."""
    address = view.url.partition("?")[0]
    if login.start == login.url or address != login.start.partition("?")[0]:
        return False
    return lexicon.says(f"{address} {view.heading}", "sign_in") or view.digest == login.actions[0].digest_before


def error_shown(world: World, goal: Goal, view: View) -> str:
    """A ticket titled "Error 500" is no error page: its heading is the link that led to it."""
    names = (goal.name, world.last.name if world.last else "")
    is_title = view.status < 400 and not view.failure and any(len(name) > 8 and name in view.words for name in names)
    return "" if is_title else view.error


def astray(world: World, goal: Goal, *, found: bool) -> Trouble | None:
    view, history = goal.view, world.history
    if view.loading:
        return Trouble(Symptom.BUSY, "the page is still loading")
    # A script gives no notice that it is about to sign in.
    if signed_out(world, goal, view) and not (found and goal.step.call):
        return Trouble(Symptom.LOGIN_PAGE, "the page asks for a login", definite=True)
    asked_about = lexicon.says(str(goal.condition or ""), "error_page", "refusal") or str(view.status) in str(
        goal.condition
    )
    if (
        error_shown(world, goal, view)
        and not asked_about
        and (not found or goal.step.verb in READING)
        and goal.step.verb not in ("back", "screenshot", "wait")
    ):
        return Trouble(Symptom.ERROR_PAGE, view.error, definite=view.status >= 400 or bool(view.failure))
    reloaded = urldefrag(view.url).url == urldefrag(history.checkpoint.url).url and len(world.session.tabs) == 1
    if view.doc != history.checkpoint.doc:
        if reloaded and history.unsubmitted:
            history.checkpoint.doc = view.doc
        else:
            history.follow(Arrival.at(view))
    return None


def another_subject(goal: Goal, element: Element) -> Trouble | None:
    """An action is made again only on what it was made on. A queue may have moved on to its next record."""
    first = next((each for each in goal.earlier if each.wrote), None)
    if not first or not first.element:
        return None
    was, now = (_about(view, each) for view, each in ((first.before, first.element), (goal.view, element)))
    if compare_records(was, now, exact=True) is Sameness.SAME:
        return None
    seen = f'the page was about "{was}" and is now about "{now}"'
    return Trouble(Symptom.ASTRAY, seen, definite=True)


def _about(view: View, element: Element) -> RecordId:
    # A form's address may hold a new token, in its query or after a semicolon.
    return RecordId(element.record, without_counts(view.heading), re.split(r"[?;#]", element.submits)[0])


def unsettled(world: World, goal: Goal) -> Trouble | None:
    """What the last action started may still change what this step reads, or what it submits."""
    step, view, last = goal.step, goal.view, world.last
    waited = time.monotonic() - goal.began
    by_place = bool(step.target and (step.target.nth or step.positional))
    if (
        (step.verb in READING and step.verb != "expect")
        or by_place
        or (step.verb == "expect" and step.expect and step.expect.gone)
    ):
        if view.busy:
            return Trouble(Symptom.BUSY, "a request is under way")
        if last and waited < world.policy.patience and any(left <= 1500 for left in view.timers):
            return Trouble(Symptom.BUSY, "the page is about to change")
    if (step.verb in CLICKS or step.verb in ("press", "goto")) and view.lag and waited < world.policy.busy_patience:
        return Trouble(Symptom.BUSY, "the page has yet to store what was typed")
    return None


def values_lost(world: World, goal: Goal, *, fields_too: bool) -> Trouble | None:
    """Moves made in a document that is gone, and with `fields_too`, values that changed since they were typed."""
    lost = [move for move in world.history.lost(goal.view, goal.replays) if fields_too or move.doc != goal.view.doc]
    if not lost:
        return None
    if lost[0].doc != goal.view.doc:
        return Trouble(Symptom.VALUE_LOST, f"the page was loaded anew, and has lost: {lost[0].step}", definite=True)
    now = "something else" if lost[0].element.type == "password" else f'"{goal.view.held[lost[0].key]}"'
    return Trouble(Symptom.VALUE_LOST, f"{lost[0].element} now holds {now}, not what was entered", definite=True)
