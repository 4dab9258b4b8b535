"""Judges an action whose step states no `expect`, and work that the page has put off."""

from __future__ import annotations

from unstuck.agent.progress import Progress
from unstuck.agent.trouble import REQUEST_PENDING, Trouble
from unstuck.agent.verify import page_errors
from unstuck.agent.verify.writes import is_login
from unstuck.agent.world import World
from unstuck.core.language import lexicon
from unstuck.core.safety.gate import acts
from unstuck.core.trace import Symptom

# The longest that a page is assumed to put off a write, in milliseconds.
LONGEST_DEBOUNCE = 6000


def deferred_work(progress: Progress) -> Trouble | None:
    dispatch, within = progress.made, 0
    if progress.traits.triggers:
        may_yet_write = progress.on_same_page and not dispatch.wrote and (acts(progress.name) or not dispatch.changed)
        within = LONGEST_DEBOUNCE if may_yet_write else 60
    if progress.view.has_timer_within(within) and dispatch.age < (within + 200) / 1000:
        return Trouble(Symptom.BUSY, "the page has put something off")
    return None


def request_pending(world: World, progress: Progress) -> Trouble | None:
    waits = progress.view.busy and not progress.traits.hovers and progress.made.age < world.policy.busy_patience * 0.9
    return REQUEST_PENDING if waits else None


def objection(world: World, progress: Progress) -> Trouble | None:
    """The page says no, and the next step does not check for that."""
    if lexicon.says(progress.next_asserts, "refusal"):
        return None
    if complaint := page_errors.in_page(world, progress):
        return complaint.as_trouble(definite=True)
    if is_login(world, progress) and progress.view.asks_for_password:
        return Trouble(Symptom.OBJECTION, "the login form is still there")
    return None
