"""Judges an action whose step states no `expect`."""

from __future__ import annotations

from unstuck.agent.progress import Progress
from unstuck.agent.trouble import Trouble
from unstuck.agent.verify import page_errors
from unstuck.agent.verify.page_warnings import warn_of_trouble
from unstuck.agent.verify.redirects import sent_elsewhere
from unstuck.agent.verify.writes import is_login
from unstuck.agent.world import World
from unstuck.core.language import lexicon
from unstuck.core.trace import Symptom


async def objection(world: World, progress: Progress) -> Trouble | None:
    """The page says no, and the next step does not check for that."""
    if lexicon.says(progress.next_asserts, "refusal"):
        return None
    complaint = page_errors.in_page(world, progress) or await page_errors.unmarked(world, progress)
    if complaint := complaint or await page_errors.still_refused(world, progress):
        return complaint.as_trouble(definite=True)
    if trouble := sent_elsewhere(world, progress):
        return trouble
    if is_login(world, progress) and progress.view.asks_for_password:
        return Trouble(Symptom.OBJECTION, "the login form is still there")
    warn_of_trouble(world, progress)
    return None
