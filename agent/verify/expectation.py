"""Checks an action's `expect`. What was on the page before the action proves nothing by itself."""

from __future__ import annotations

import re
from dataclasses import replace

from unstuck.agent.progress import Dispatch, Progress
from unstuck.agent.trouble import REQUEST_PENDING, Trouble
from unstuck.agent.verify import conditions, page_errors
from unstuck.agent.verify.messages import negated, new_messages
from unstuck.agent.verify.page_errors import Complaint
from unstuck.agent.verify.page_warnings import warn_of_trouble
from unstuck.agent.verify.pending import pending_work
from unstuck.agent.verify.unmarked import unmarked_refusal
from unstuck.agent.verify.writes import is_login
from unstuck.agent.view import View
from unstuck.agent.world import World
from unstuck.core.language import lexicon
from unstuck.core.language.words import is_a_sentence
from unstuck.core.safety.gate import acts
from unstuck.core.safety.replies import Outcome
from unstuck.core.task import Condition
from unstuck.core.trace import Symptom


async def check_expectation(world: World, progress: Progress, expect: Condition) -> Trouble | None:
    """A text may show for only a moment, so it is looked for while the page is still at work, and then remembered."""
    # In a loop, the toast of the round before may still have been there.
    is_accepted = progress.made.verdict.outcome is Outcome.ACCEPTED
    if _came_and_went(expect, progress.view) and (is_accepted or not progress.made.before.text_count):
        progress.note_met()
    dispatch = progress.made
    if dispatch.met and not progress.view.text_count:
        complaint = None if progress.view.doc != dispatch.met else page_errors.in_page(world, progress)
        trouble = complaint.as_trouble(definite=True) if complaint else None
    elif not (trouble := await _check_now(world, progress, expect)) and expect.text:
        progress.note_met()
    if pending := pending_work(world, progress, is_met=not trouble):
        return pending
    if not trouble:
        warn_of_trouble(world, progress)
    return trouble


def _came_and_went(expect: Condition, view: View) -> bool:
    line, text = view.text_flashed, expect.text or ""
    if not line or view.text_count or expect != Condition(text=text):
        return False
    return not negated(text, line) and not lexicon.says(line.replace(text.casefold(), " "), "refusal")


async def _check_now(world: World, progress: Progress, expect: Condition) -> Trouble | None:
    dispatch, view = progress.made, _with_alerts(world, progress, expect)
    expects_error = not expect.is_worded and lexicon.says(expect.words, "refusal")
    complaint = None if expects_error else page_errors.in_page(world, progress)
    if complaint and view.posted and view.is_short and dispatch.wrote:
        progress.note_objection(complaint.quote)
    elif dispatch.objection and not (view.posted or dispatch.reloaded or lexicon.says(expect.words, "success")):
        seen = f'the page said "{dispatch.objection}", and moved on'
        return Complaint(dispatch.objection, seen, is_unsure=True).as_trouble(definite=True)
    if _is_denied(expect.text, view, complaint):
        return (complaint or Complaint.in_page(view.text_lines[0])).as_trouble()
    if not await conditions.holds(world, expect, view):
        return complaint.as_trouble() if complaint else await _unmet(world, progress, expect)
    is_weak = expect.text and not complaint and _proves_little(world, progress, expect.text)
    if is_weak and (unmarked := await unmarked_refusal(world, progress)):
        return replace(unmarked, is_unsure=True).as_trouble(definite=True)
    is_new = _is_new(expect, dispatch, view)
    if is_new and expect.text:
        if complaint and _outweighs(world, progress, complaint, expect.text):
            # On another page it may be a standing notice, so the write may have landed.
            is_unsure = complaint.is_unsure or not (progress.on_same_page or complaint.names_form)
            return replace(complaint, is_unsure=is_unsure).as_trouble(definite=True)
        if dispatch.wrote:
            world.good_replies[expect.text] = _replies(world, dispatch)
        return None
    if complaint:
        return complaint.as_trouble(definite=True)
    return None if is_new else _was_there_before(world, progress, expect, view)


def _proves_little(world: World, progress: Progress, text: str) -> bool:
    """A form that is refused shows its own heading again, and what was entered."""
    view = progress.view
    if progress.on_same_page:
        return any(each.endswith(text) for each in world.history.unsubmitted_values)
    return view.posted and view.subject == progress.made.before.subject and _is_heading(view, text)


def _is_heading(view: View, text: str) -> bool:
    """It says where the run is, and not what became of its write."""
    return text.casefold() in view.subject.casefold() and not lexicon.says(text, "success")


def _with_alerts(world: World, progress: Progress, expect: Condition) -> View:
    """The expected text may have come in a native alert, which no look shows."""
    alerts = tuple(dialog.text for dialog in world.session.dialogs if dialog.kind == "alert")
    if expect.text and any(expect.text.casefold() in text.casefold() for text in alerts):
        return replace(progress.view, text_count=progress.made.before.text_count + 1, text_fresh=1, text_lines=alerts)
    return progress.view


def _is_denied(text: str | None, view: View, complaint: Complaint | None) -> bool:
    """The text is there only in a denial ("not saved"), or because an error message quotes it."""
    if not text:
        return False
    if view.text_lines and all(negated(text, line) for line in view.text_lines):
        return True
    if not complaint or text.casefold() not in complaint.quote.casefold() or lexicon.says(text, "refusal", "success"):
        return False
    return complaint.by_validation or lexicon.says(complaint.quote.casefold().replace(text.casefold(), " "), "refusal")


def _outweighs(world: World, progress: Progress, complaint: Complaint, text: str) -> bool:
    """A separate message counts for more if it denies something about the form, or is styled and worded as an error."""
    if complaint.names_form:
        return text.casefold() not in complaint.quote.casefold()
    # A form that was emptied after the write may mark its required fields again.
    is_styled = any(
        each.text == complaint.quote and each.tone == "bad" and not each.blank for each in progress.view.messages
    )
    is_separate = text.casefold() not in complaint.quote.casefold() and not lexicon.says(text, "refusal")
    if not (progress.wrote and is_separate and lexicon.says(complaint.quote, "refusal")):
        return False
    if progress.on_same_page or complaint.quote in world.standing_notices or is_login(world, progress):
        return progress.on_same_page and is_styled
    # On the next page, a plain notice must also say that something was not done.
    return _is_heading(progress.view, text) and (is_styled or lexicon.says(complaint.quote, "trouble"))


async def _unmet(world: World, progress: Progress, expect: Condition) -> Trouble:
    if refusal := await page_errors.still_refused(world, progress):
        return refusal.as_trouble()
    if progress.traits.triggers and not (progress.made.changed or progress.wrote):
        return Trouble(Symptom.NO_EFFECT, "nothing changed and nothing was sent")
    if not (progress.wrote or progress.step.call) and (refusal := await unmarked_refusal(world, progress)):
        return refusal.as_trouble()
    said = await _said_instead(world, progress) if progress.wrote and not progress.step.call else ""
    return Trouble(Symptom.UNMET, f"the page does not show {expect}" + f', but says "{said}"' * bool(said))


async def _said_instead(world: World, progress: Progress) -> str:
    """For the person who must tell a refusal from an `expect` in the wrong words."""
    if marked := new_messages(world, progress, progress.view.messages):
        return marked[0].text
    unmarked = await world.session.call(None, "unmarkedMessages", known=progress.made.lines)
    return next((each["text"] for each in unmarked if is_a_sentence(each["text"])), "")


def _is_new(expect: Condition, dispatch: Dispatch, view: View) -> bool:
    before = dispatch.before
    parts = (
        expect.text and view.text_count > before.text_count and view.text_fresh,
        expect.gone and before.gone_count,
        expect.url and expect.url not in before.url,
        expect.title and expect.title.casefold() not in before.title.casefold(),
        expect.visible and not dispatch.was_visible,
    )
    return not expect.is_worded or any(parts)


def _was_there_before(world: World, progress: Progress, expect: Condition, view: View) -> Trouble | None:
    dispatch = progress.made
    # A request from before the action may be a long poll, and shows nothing of the action when it ends.
    if view.busy and (not progress.on_same_page or world.session.network.is_busy_since(dispatch.mark)):
        return REQUEST_PENDING
    must_be_new = progress.traits.triggers or (progress.traits.fills and not progress.step.call)
    if not must_be_new or (not dispatch.reloaded and _has_other_proof(world, progress, expect, view)):
        return None
    symptom = Symptom.UNMET if dispatch.changed or dispatch.wrote else Symptom.NO_EFFECT
    return Trouble(symptom, f"{expect} was there before the action, and nothing new shows that it worked")


def _has_other_proof(world: World, progress: Progress, expect: Condition, view: View) -> bool:
    dispatch, good_replies = progress.made, world.good_replies.get(expect.text or "")
    if good_replies and not dispatch.wrote:
        return False
    if view.text_fresh:
        return True
    if not dispatch.wrote:
        # A field's own new value is no effect.
        changed = view.content != dispatch.before.content if progress.traits.fills else dispatch.changed
        return changed and not acts(progress.name)
    if any(message.tone != "good" for message in view.messages):
        return False
    if good_replies:
        return _replies(world, dispatch) == good_replies
    return progress.traits.fills or (dispatch.changed and not lexicon.says(expect.text or "", "success"))


def _replies(world: World, dispatch: Dispatch) -> str:
    """The replies to the action's writes, with their numbers blanked."""
    writes = (each for each in world.session.network.since(dispatch.mark) if each.kind == "write")
    return re.sub(r"\d+", "0", str([(each.endpoint, each.reply[:200]) for each in writes]))
