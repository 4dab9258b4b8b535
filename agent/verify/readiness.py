"""Checks before an action: the run is on the page that it believes, and that page still holds what was typed."""

from __future__ import annotations

import re
from pathlib import PurePath
from urllib.parse import urldefrag

from unstuck.agent.history import Arrival, Login, ReplayableAction
from unstuck.agent.progress import Progress
from unstuck.agent.trouble import LOGIN_PAGE, REQUEST_PENDING, STILL_LOADING, Trouble
from unstuck.agent.verify.access import refused_page
from unstuck.agent.verify.messages import tolerates
from unstuck.agent.view import View, without_counts
from unstuck.agent.world import World
from unstuck.core.element import Element
from unstuck.core.language import lexicon
from unstuck.core.language.records import RecordId, Sameness, compare_records
from unstuck.core.language.words import holds_whole
from unstuck.core.safety.gate import acts
from unstuck.core.safety.replies import OUTAGE_STATUSES
from unstuck.core.task import Condition
from unstuck.core.trace import Symptom


def signed_out(world: World, progress: Progress) -> bool:
    """A login form that the task did not expect, after the task has signed in."""
    login, view = world.history.login, progress.view
    if not login or progress.near_password or world.history.typed_password or lexicon.says(progress.name, "sign_out"):
        return False
    if progress.traits.navigates and urldefrag(view.url).url == urldefrag(progress.step.value or "").url == login.url:
        return False
    return view.asks_for_password or _asks_for_name(login, view) or view.status == 401


def says_goodbye(world: World, progress: Progress) -> bool:
    """After an action: a page that only says that the session is over. Its words prove nothing of a write."""
    view, goes_on = progress.view, any(each.target for each in progress.upcoming[:1]) and not progress.near_password
    is_meant = progress.step.call or lexicon.says(progress.name, "sign_out") or view.text_fresh
    if not (world.history.login and goes_on) or progress.wrote or progress.on_same_page or is_meant:
        return False
    return view.is_short and not view.passwords and lexicon.says(view.heading, "signed_out")


def _asks_for_name(login: Login, view: View) -> bool:
    """The first page of a login in two. Its address may also be that of the home page."""
    address = view.url.partition("?")[0]
    if login.start == login.url or address != login.start.partition("?")[0]:
        return False
    return lexicon.says(f"{address} {view.heading}", "sign_in") or view.digest == login.actions[0].digest_before


def error_page(world: World, progress: Progress) -> Trouble | None:
    view = progress.view
    failed = view.status >= 400 or bool(view.failure)
    # A ticket titled "Error 500" is no error page: its heading is the link that led to it.
    names = (progress.name, world.last.name if world.last else "")
    if not view.error or (not failed and any(len(name) > 8 and name in view.words for name in names)):
        return None
    if trouble := refused_page(view):
        return trouble
    outage = bool(view.failure) or view.status in OUTAGE_STATUSES
    return Trouble(Symptom.ERROR_PAGE, view.error, definite=failed, quote=view.error_quote, outage=outage)


def wrong_page(world: World, progress: Progress, *, found: bool, minds_errors: bool) -> Trouble | None:
    """A page that is loading, asks for a login or shows an error. Any other is entered in the history."""
    view = progress.view
    if view.loading:
        return STILL_LOADING
    # A script gives no notice that it is about to sign in.
    if signed_out(world, progress) and not (found and progress.step.call):
        return LOGIN_PAGE
    if minds_errors and not _asks_about_error(progress) and (trouble := error_page(world, progress)):
        return trouble
    _follow(world, view)
    return None


def _asks_about_error(progress: Progress) -> bool:
    words = progress.condition.words if progress.condition else ""
    return lexicon.says(words, "error_page", "refusal") or holds_whole(words, str(progress.view.status))


def _follow(world: World, view: View) -> None:
    history = world.history
    if view.doc == history.checkpoint.doc:
        return
    reloaded = urldefrag(view.url).url == urldefrag(history.checkpoint.url).url and len(world.session.tabs) == 1
    if reloaded and history.unsubmitted:
        history.checkpoint.doc = view.doc
    else:
        history.follow(Arrival.at(view))


def another_subject(progress: Progress, element: Element) -> Trouble | None:
    """An action is retried only on the record that it was made on. A queue may have moved on to its next one."""
    first = next((each for each in progress.earlier if each.wrote), None)
    if not first or not first.element:
        return None
    was, now = _about(first.before, first.element), _about(progress.view, element)
    if compare_records(was, now, exact=True) is Sameness.SAME:
        return None
    return Trouble(Symptom.ASTRAY, f'the page was about "{was}" and is now about "{now}"', definite=True)


def outside_its_dialog(progress: Progress, element: Element) -> Trouble | None:
    """The page behind a dialog that has closed may have fields of the same names, such as a list's filters."""
    redone = progress.goal.replays
    if redone and redone.element.in_modal and not element.in_modal:
        return Trouble(Symptom.MISSING, f"the dialog that held {redone.element} is not open", definite=True)
    return None


def another_record(progress: Progress, element: Element) -> Trouble | None:
    """A list that was sorted or refreshed may open the dialog of the wrong row."""
    if not (element.in_modal and progress.view.mistaken) or tolerates(progress, progress.view.mistaken[1]):
        return None
    clicked, named = progress.view.mistaken
    return Trouble(Symptom.ASTRAY, f'the click was on "{clicked}", and its dialog is about "{named}"', definite=True)


def done_already(world: World, progress: Progress, element: Element) -> Trouble | None:
    """The question that the last action brought up says that somebody has made this write, and it would be repeated."""
    last = world.last
    if not (last and last.traits.triggers and progress.traits.triggers and element.in_modal and acts(element.name)):
        return None
    lines = [each for each in last.view.added if last.view.doc == progress.view.doc]
    said = lexicon.quote("\n".join(lines), "done_before")
    # A button that says so itself was chosen by a task that knows.
    is_meant = re.search(r"anyway|again|\bre-?(send|run|issue)", f"{element.name} {last.name}", re.IGNORECASE)
    if not said or is_meant or tolerates(progress, said) or not any(_threatens_repeat(each) for each in lines):
        return None
    return Trouble(Symptom.ASTRAY, f'the dialog says "{said}"', definite=True, quote=said)


def _threatens_repeat(line: str) -> bool:
    return any(lexicon.says(each, "once_more") for each in line.split(". "))


def _about(view: View, element: Element) -> RecordId:
    # A form's address may hold a new token, in its query or after a semicolon.
    return RecordId(element.record, without_counts(view.heading), re.split(r"[?;#]", element.submits)[0])


def about_to_change(world: World, progress: Progress) -> Trouble | None:
    """What the last action started may still change what this step reads."""
    if progress.view.busy:
        return REQUEST_PENDING
    if world.last and progress.age < world.policy.patience and progress.view.has_timer_within(1500):
        return Trouble(Symptom.BUSY, "the page is about to change")
    return None


def input_not_stored(world: World, progress: Progress) -> Trouble | None:
    """A debounce, or a script that has yet to arrive, may still change what this step submits."""
    awaits_script = world.history.unsubmitted and world.session.network.loads_script(progress.view.url)
    if (progress.view.lag or awaits_script) and progress.age < world.policy.busy_patience:
        return Trouble(Symptom.BUSY, "the page has yet to store what was typed")
    return None


async def values_lost(world: World, progress: Progress, *, submits: bool = False) -> Trouble | None:
    """Actions made in a document that is gone, and for a step that `submits`, values that changed since their entry."""
    view = progress.view
    lost = [each for each in world.history.lost(view, progress.goal.replays) if submits or each.doc != view.doc]
    if not lost:
        return await _sent_value_lost(world, progress) if submits else None
    if lost[0].doc != view.doc:
        return Trouble(Symptom.VALUE_LOST, f"the page was loaded anew, and has lost: {lost[0].step}", definite=True)
    now = "something else" if lost[0].element.type == "password" else f'"{view.held[lost[0].key]}"'
    return Trouble(Symptom.VALUE_LOST, f"{lost[0].element} now holds {now}, not what was entered", definite=True)


async def _sent_value_lost(world: World, progress: Progress) -> Trouble | None:
    """A value that went to the site as it was entered, and that the page lacks now that it is loaded anew."""
    for each in (each for each in world.history.checkpoint.sent if each.doc != progress.view.doc):
        if not await _still_shows(world, progress, each):
            seen = f"the page was loaded anew, and has lost: {each.step}, whose write is not made again"
            return Trouble(Symptom.VALUE_LOST, seen, definite=True)
        each.doc = progress.view.doc
    return None


async def _still_shows(world: World, progress: Progress, action: ReplayableAction) -> bool:
    value = action.step.value or ""
    if action.traits.finds == "upload":
        return bool((await world.look(Condition(text=PurePath(value).stem), progress.goal.path)).text_count)
    fields = await world.shown(action.step.target, action.traits.finds)
    readings = [await world.session.call(each.frame, "reading", ref=each.ref) for each in fields]
    return not readings or any(action.accepts(each or "") for each in readings)
