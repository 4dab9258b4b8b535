"""Judges an action that has been made: by its writes first, then by what is new on the page."""

from __future__ import annotations

import re
import time

from unstuck.agent.actions._base import cancel_dispatch
from unstuck.agent.actions.download import save_download
from unstuck.agent.goal import CLICKS, TRIGGERS, TYPING, Dispatch, Goal, Trouble
from unstuck.agent.verify import conditions, page_errors
from unstuck.agent.verify.readiness import error_shown, signed_out
from unstuck.agent.verify.writes import is_login, judge_writes, may_write_by_get
from unstuck.agent.view import View
from unstuck.agent.world import World
from unstuck.core.language import lexicon
from unstuck.core.language.words import count_whole
from unstuck.core.safety.gate import acts
from unstuck.core.safety.replies import Fate
from unstuck.core.task import Condition
from unstuck.core.trace import Symptom
from unstuck.core.values import same_value, shows_option

_BY_FATE = {
    Fate.RETRYABLE: Symptom.WRITE_REFUSED,
    Fate.FAILED: Symptom.WRITE_REJECTED,
    Fate.UNKNOWN: Symptom.WRITE_UNKNOWN,
}
# The longest that a page is thought to put off a write, in milliseconds.
LONGEST_DEBOUNCE = 6000


async def verify(world: World, goal: Goal) -> Trouble | None:
    dispatch, network = goal.dispatch, world.session.network
    assert dispatch
    if network.navigating:
        pending = judge_writes(world, goal).fate is Fate.PENDING
        return (
            Trouble(Symptom.WRITE_PENDING, dispatch.verdict.reason)
            if pending
            else Trouble(Symptom.BUSY, "a page is loading")
        )
    view = goal.view = dispatch.after = await world.look(goal.condition, goal.path, after_action=True)
    _take_in(world, goal, dispatch, view)
    if (
        view.landed in ("missed", "stale", "none", "slipped")
        and not dispatch.wrote
        and not view.leaving
        and not dispatch.stored
    ):
        cancel_dispatch(world, goal)
        return Trouble(
            Symptom.BUSY if view.landed in ("stale", "slipped") else Symptom.COVERED,
            f"the click did not reach {goal.element}",
        )
    if dispatch.confirmed:
        return None
    return (
        _under_way(world, dispatch, view)
        or _failed(world, goal, dispatch, view)
        or await _effect(world, goal, dispatch, view)
    )


def _take_in(world: World, goal: Goal, dispatch: Dispatch, view: View) -> None:
    network = world.session.network
    if view.doc == dispatch.before.doc:
        network.note_polls(dispatch.mark, view.polls, view.tally["writes"])
        dispatch.unseen_write |= view.tally["messages"] > 0 and goal.step.verb in TRIGGERS
        dispatch.stored |= view.tally["stored"] > 0
        cheers = any(lexicon.says(line, "success") for line in view.added if len(line) < 80)
        dispatch.unseen_write |= cheers and len(view.added) <= 2 and may_write_by_get(world, goal)
    judge_writes(world, goal)
    dispatch.changed = view.doc != dispatch.before.doc or view.digest != dispatch.before.digest


def _under_way(world: World, dispatch: Dispatch, view: View) -> Trouble | None:
    session, age = world.session, time.monotonic() - dispatch.began
    if dispatch.verdict.fate is Fate.PENDING:
        return Trouble(Symptom.WRITE_PENDING, dispatch.verdict.reason)
    # The page knows of a request or a tab a moment before the browser reports it.
    unreported = view.tally["writes"] > sum(e.method != "GET" for e in session.network.since(dispatch.mark)) and age < 1
    no_tab_yet = view.tally["tabs"] > session.tabs_opened - dispatch.tabs and age < 1.5 and not session.downloads
    blank = view.url == "about:blank" and age < 1 and not view.size and view.doc != dispatch.before.doc
    # A download begins as a navigation does.
    leaving = view.leaving and not session.downloads
    if view.loading or leaving or unreported or no_tab_yet or blank or session.network.navigating:
        return Trouble(Symptom.BUSY, "a page is loading")
    return None


def _failed(world: World, goal: Goal, dispatch: Dispatch, view: View) -> Trouble | None:
    verdict = dispatch.verdict
    wants_error = lexicon.says(f"{goal.step.expect or ''} {goal.next_asserts}", "refusal", "error_page")
    if verdict.fate in _BY_FATE and not (
        verdict.fate is Fate.FAILED and wants_error and (view.text_fresh or not goal.step.expect)
    ):
        said = page_errors.in_page(world, goal, view) if verdict.fate is Fate.FAILED else ""
        # The page may renew its token and send the request again by itself.
        retrying = (
            verdict.fate is Fate.RETRYABLE
            and view.doc == dispatch.before.doc
            and (view.busy or bool(view.timers and min(view.timers) < 3000))
        )
        return Trouble(
            _BY_FATE[verdict.fate], f"{verdict.reason}; {said}" if said else verdict.reason, definite=not retrying
        )
    if said := dispatch.thrown or page_errors.in_dialogs(world, goal):
        return Trouble(Symptom.OBJECTION, said, definite=True)
    if signed_out(world, goal, view):
        return Trouble(Symptom.LOGIN_PAGE, "the page asks for a login", definite=True)
    if (
        error_shown(world, goal, view)
        and not wants_error
        and (dispatch.changed or goal.earlier)
        and not view.text_fresh
        and goal.step.verb != "hover"
    ):
        return Trouble(Symptom.ERROR_PAGE, view.error, definite=view.status >= 400 or bool(view.failure))
    return None


async def _effect(world: World, goal: Goal, dispatch: Dispatch, view: View) -> Trouble | None:
    step, age = goal.step, time.monotonic() - dispatch.began
    same_page = view.doc == dispatch.before.doc
    if step.verb in TYPING and same_page and (trouble := await _read_back(world, goal, dispatch, view)):
        return trouble
    put_off = step.verb in TRIGGERS and same_page and not dispatch.wrote and (acts(goal.name) or not dispatch.changed)
    soon = LONGEST_DEBOUNCE if put_off else 60 if step.verb in TRIGGERS else 0
    if any(left <= soon for left in view.timers) and age < (soon + 200) / 1000:
        return Trouble(Symptom.BUSY, "the page has put something off")
    if step.verb == "download":
        return await save_download(world, goal)
    if step.expect:
        return await _expectation(world, goal, step.expect, dispatch, view)
    if view.busy and step.verb != "hover" and age < world.policy.busy_patience * 0.9:
        return Trouble(Symptom.BUSY, "a request is under way")
    if goal.is_proposed and not dispatch.wrote:
        # The model sees for itself what the page made of it.
        return None
    wants_error = lexicon.says(goal.next_asserts, "refusal")
    if not wants_error and (said := page_errors.in_page(world, goal, view)):
        return Trouble(Symptom.OBJECTION, said, definite=True)
    if is_login(world, goal) and not wants_error and view.asks_for_password:
        return Trouble(Symptom.OBJECTION, "the login form is still there")
    if step.verb in CLICKS and same_page and not dispatch.wrote:
        return await _without_write(world, goal, dispatch, view)
    return None


async def _without_write(world: World, goal: Goal, dispatch: Dispatch, view: View) -> Trouble | None:
    element, requests = dispatch.element, world.session.network.since(dispatch.mark)
    assert element
    stood_still = not dispatch.changed or (goal.may_be_inert and len(view.added) <= len(view.messages))
    failed = [
        e
        for e in requests
        if e.kind == "read"
        and not e.document
        and (
            e.status >= 500
            or e.status in (401, 429)
            or (e.status >= 400 and stood_still)
            or (e.error and "ABORTED" not in e.error)
        )
    ]
    if (
        failed
        and not any(e.endpoint == failed[-1].endpoint and 0 < e.status < 400 for e in requests)
        and (not dispatch.changed or view.messages or len(requests) == len(failed))
    ):
        return Trouble(Symptom.ERROR_PAGE, f"{failed[-1].endpoint} failed with {failed[-1].status or failed[-1].error}")
    stirred = dispatch.changed or dispatch.stored or view.tally["changes"] or any(e.kind == "read" for e in requests)
    if not stirred and not world.session.dialogs and not world.session.downloads:
        if element.role == "pixels":
            from unstuck.agent.pixels import changed_since_reading

            return (
                None if await changed_since_reading(world) else Trouble(Symptom.NO_EFFECT, "the click changed no pixel")
            )
        dead = not dispatch.handlers and not dispatch.native and element.role != "text"
        if (
            (dead or acts(goal.name) or view.tally["thrown"])
            and not element.is_field
            and not element.href
            and not goal.step.optional
            and not goal.may_be_inert
        ):
            return Trouble(
                Symptom.NO_EFFECT, f"the click on {element} changed nothing and sent nothing", elements=(element,)
            )
    if not goal.upcoming and not goal.replays and acts(goal.name) and not element.in_modal:
        dialog = await world.session.call(element.frame, "blocker")
        if dialog and lexicon.says(dialog["text"], "asks_to_confirm"):
            return Trouble(
                Symptom.OBJECTION, f'the page asks "{dialog["text"][:120]}", and no step answers', definite=True
            )
    return None


async def _expectation(world: World, goal: Goal, expect: Condition, dispatch: Dispatch, view: View) -> Trouble | None:
    before = dispatch.before
    alerts = [dialog.text for dialog in world.session.dialogs if dialog.kind == "alert"]
    if expect.text and any(expect.text.casefold() in text.casefold() for text in alerts):
        view.text_count, view.text_fresh, view.text_lines = before.text_count + 1, 1, alerts
    denied = bool(expect.text and view.text_lines) and all(
        page_errors.negated(expect.text or "", line) for line in view.text_lines
    )
    said = page_errors.in_page(world, goal, view)
    if not expect.is_worded and lexicon.says(str(expect), "refusal"):
        said = ""
    # The words may be there only because the complaint quotes them.
    quoted = bool(expect.text) and (expect.text or "").casefold() in said.casefold()
    rest = said.casefold().replace((expect.text or "").casefold(), " ")
    denied |= quoted and lexicon.says(rest, "refusal") and not lexicon.says(expect.text or "", "refusal", "success")
    if denied or not await conditions.holds(world, expect, view):
        if said or denied:
            return Trouble(Symptom.OBJECTION, said or f'the page says "{view.text_lines[0]}"')
        if not dispatch.changed and not dispatch.wrote and goal.step.verb in TRIGGERS:
            return Trouble(Symptom.NO_EFFECT, "nothing changed and nothing was sent")
        return Trouble(Symptom.UNMET, f"the page does not show {expect}")
    new = (
        not expect.is_worded
        or bool(expect.text and view.text_count > before.text_count and view.text_fresh)
        or bool(expect.gone and before.gone_count)
        or bool(expect.url and expect.url not in before.url)
        or bool(expect.title and expect.title.casefold() not in before.title.casefold())
        or bool(expect.visible and not dispatch.was_visible)
    )
    replies = re.sub(
        r"\d+",
        "0",
        str([(e.endpoint, e.reply[:200]) for e in world.session.network.since(dispatch.mark) if e.kind == "write"]),
    )
    if new and expect.text and dispatch.wrote:
        world.earned[expect.text] = replies
    if new and not (said and not expect.text):
        return None
    if said:
        return Trouble(Symptom.OBJECTION, said, definite=True)
    if view.busy:
        return Trouble(Symptom.BUSY, "a request is under way")
    if goal.step.verb not in TRIGGERS or (
        not dispatch.reloaded and _old_proof_serves(world, goal, expect, dispatch, view, replies)
    ):
        return None
    return Trouble(
        Symptom.UNMET if dispatch.changed or dispatch.wrote else Symptom.NO_EFFECT,
        f"{expect} was there before the action, and nothing new shows that it worked",
    )


def _old_proof_serves(
    world: World, goal: Goal, expect: Condition, dispatch: Dispatch, view: View, replies: str
) -> bool:
    """The condition held beforehand too. It then counts only beside other evidence that the action worked."""
    earned = world.earned.get(expect.text or "")
    if earned and not dispatch.wrote:
        return False
    if view.text_fresh:
        return True
    if dispatch.wrote:
        quiet = all(message.tone == "good" for message in view.messages)
        return quiet and (
            replies == earned if earned else dispatch.changed and not lexicon.says(expect.text or "", "success")
        )
    return dispatch.changed and not acts(goal.name)


async def _read_back(world: World, goal: Goal, dispatch: Dispatch, view: View) -> Trouble | None:
    step, element, shown = goal.step, dispatch.element, view.held.get(goal.path)
    assert element
    if shown is None or step.verb in ("upload", "type") or element.role == "file" or step.remove:
        return None
    if element.is_list and step.verb in ("select", "fill") and dispatch.label is None:
        # A script's own call has made sure of its options.
        return None
    if step.verb == "fill" and not element.is_list:
        right = same_value(step.value or "", shown)
    elif step.verb in ("select", "fill"):
        label = dispatch.label or ""
        face = (
            await world.session.call(element.frame, "chosenText", ref=element.ref)
            if not shows_option(label, shown)
            else shown
        )
        # A menu of actions goes back to its first entry once it has acted.
        right = (
            face is None
            or shows_option(label, face)
            or (element.tag != "select" and count_whole(label, face) > 0)
            or (dispatch.wrote and not shown)
        )
    else:
        right = bool(shown) == (step.verb == "check") or element.checked is None
    if right:
        return None
    if element.type == "password":
        shown = "something else"
    return Trouble(Symptom.VALUE_REFUSED, f'{element} holds "{shown[:80]}" after {step}', elements=(element,))
