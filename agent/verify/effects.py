"""Judges an action whose step states no `expect`."""

from __future__ import annotations

from unstuck.agent.progress import Progress
from unstuck.agent.trouble import Trouble
from unstuck.agent.verify import page_errors
from unstuck.agent.verify.messages import has_thanked, new_messages, tolerates
from unstuck.agent.verify.page_errors import Complaint
from unstuck.agent.verify.page_warnings import warn_of_trouble
from unstuck.agent.verify.redirects import sent_elsewhere
from unstuck.agent.verify.unmarked import unmarked_refusal
from unstuck.agent.verify.writes import is_login
from unstuck.agent.world import World
from unstuck.core.language import lexicon
from unstuck.core.task import Target
from unstuck.core.trace import Symptom


async def objection(world: World, progress: Progress) -> Trouble | None:
    """The page says no, and the next step does not check for that."""
    if lexicon.says(progress.next_asserts, "refusal"):
        return None
    complaint = page_errors.in_page(world, progress) or await unmarked_refusal(world, progress)
    complaint = complaint or page_errors.nothing_went_through(progress) or await _asks_again(world, progress)
    if complaint := complaint or await page_errors.still_refused(world, progress):
        return complaint.as_trouble(definite=True)
    if trouble := sent_elsewhere(world, progress):
        return trouble
    if is_login(world, progress):
        if progress.view.asks_for_password:
            return Trouble(Symptom.OBJECTION, "the login form is still there")
        if complaint := await _left_outside(world, progress):
            return complaint.as_trouble(definite=True)
    warn_of_trouble(world, progress)
    return None


async def _left_outside(world: World, progress: Progress) -> Complaint | None:
    """The login has led to a public page, which has a warning and still offers to sign in."""
    warning = next((each.text for each in new_messages(world, progress, progress.view.messages) if each.warns), "")
    if not (warning and lexicon.says(progress.name, "sign_in")):
        return None
    offers = await world.shown(Target(text=progress.name), "click")
    return Complaint.in_page(warning) if any(each.href and not each.record for each in offers) else None


async def _asks_again(world: World, progress: Progress) -> Complaint | None:
    """The last write is answered by another page, which only offers to send something more."""
    view = progress.view
    is_answer = progress.wrote and view.posted and view.doc != progress.made.before.doc and view.added
    if progress.upcoming or progress.step.call or not is_answer or view.subject == progress.made.before.subject:
        return None
    opening = [line for line in view.added[:3] if "\t" not in line]
    button = "" if has_thanked(progress, view.heading, *opening) else await world.session.call(None, "askingButton")
    # Without a form to fill in, the same button only offers to do it once more.
    is_offer = button == progress.name and not world.history.unsubmitted
    if not button or is_offer or lexicon.says(button, "sign_out", "undo", "backward"):
        return None
    said = f'the site answered with "{view.heading}" and the button "{button}", and no step answers'
    return None if tolerates(progress, said) else Complaint(view.heading, said, is_unsure=True)
