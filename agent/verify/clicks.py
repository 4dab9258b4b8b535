"""Judges a click that wrote nothing, stayed on its page, and has no `expect`."""

from __future__ import annotations

from typing import Any

from unstuck.agent.progress import Progress
from unstuck.agent.trouble import Trouble
from unstuck.agent.verify.messages import has_thanked, tolerates
from unstuck.agent.verify.page_errors import is_submit
from unstuck.agent.world import World
from unstuck.core.element import Element
from unstuck.core.language import lexicon
from unstuck.core.language.words import is_a_sentence
from unstuck.core.safety.addresses import is_same_site
from unstuck.core.safety.gate import acts
from unstuck.core.safety.replies import Exchange
from unstuck.core.trace import Symptom


async def quiet_click(world: World, progress: Progress, element: Element) -> Trouble | None:
    requests = world.session.network.since(progress.made.mark)
    if trouble := _failed_read(progress, requests):
        return trouble
    if not _had_effect(world, progress, requests):
        if element.role == "pixels":
            return await _pixels_unchanged(world)
        if _needed_effect(progress, element):
            seen = f"the click on {element} changed nothing and sent nothing"
            return Trouble(Symptom.NO_EFFECT, seen, elements=(element,))
    if progress.upcoming or progress.goal.replays:
        return None
    return await _unanswered_question(world, progress, element) or _sent_nothing(world, progress, requests)


def _sent_nothing(world: World, progress: Progress, requests: list[Exchange]) -> Trouble | None:
    """The task ends here, and its last click was to send something. The page has kept it, and only says something."""
    view, session, dispatch = progress.view, world.session, progress.made
    if progress.step.call or progress.step.optional or not (is_submit(progress) and view.added):
        return None
    has_left = any(each.kind != "noise" for each in requests) or view.tally["handed"] or session.downloads
    has_moved = view.url != dispatch.before.url or view.size < dispatch.before.size
    if has_left or has_moved or dispatch.stored or has_thanked(progress, *view.added):
        return None
    entries = world.history.unsubmitted
    is_kept = all(each.accepts(view.held.get(each.key) or "") for each in entries)
    if not (is_kept and (entries or any(map(is_a_sentence, view.added)))) or any(
        tolerates(progress, line) for line in view.added
    ):
        return None
    seen = f'the click on {progress.element} sent nothing, and the page says "{view.added[0]}"'
    seen += ". If that is its success, make it the step's `expect`"
    return Trouble(Symptom.OBJECTION, seen, definite=True, quote=view.added[0])


def _failed_read(progress: Progress, requests: list[Exchange]) -> Trouble | None:
    view, changed = progress.view, progress.made.changed
    stood_still = not changed or (progress.goal.turns_page and len(view.added) <= len(view.messages))
    failed = [each for each in requests if _is_failed_read(each, stood_still=stood_still)]
    if not failed or any(each.endpoint == failed[-1].endpoint and 0 < each.status < 400 for each in requests):
        return None
    is_aside = len(requests) > len(failed) or not any(is_same_site(each.url, view.url) for each in failed)
    if changed and not view.messages and is_aside:
        return None
    return Trouble(Symptom.ERROR_PAGE, failed[-1].failure, outage=failed[-1].is_outage)


def _is_failed_read(request: Exchange, *, stood_still: bool) -> bool:
    if request.kind != "read" or request.document:
        return False
    by_status = request.status >= 500 or request.status in (401, 429) or (request.status >= 400 and stood_still)
    return by_status or bool(request.error and "ABORTED" not in request.error)


def _had_effect(world: World, progress: Progress, requests: list[Exchange]) -> bool:
    dispatch, session = progress.made, world.session
    on_page = dispatch.changed or dispatch.stored or progress.view.tally["changes"]
    return bool(on_page or session.dialogs or session.downloads) or any(each.kind == "read" for each in requests)


def _needed_effect(progress: Progress, element: Element) -> bool:
    """A click on a field, or on a link to the current page, may rightly do nothing."""
    if element.is_field or element.href or progress.step.optional or progress.goal.turns_page:
        return False
    dispatch = progress.made
    is_dead = not dispatch.handlers and not dispatch.native and element.role != "text"
    return is_dead or acts(progress.name) or progress.view.tally["thrown"] > 0


async def _pixels_unchanged(world: World) -> Trouble | None:
    from unstuck.agent.pixels import changed_since_reading

    return None if await changed_since_reading(world) else Trouble(Symptom.NO_EFFECT, "the click changed no pixel")


def _offers_choice(progress: Progress, dialog: dict[str, Any]) -> bool:
    """The click has brought it up, and it has more than one way out."""
    buttons = [each for each in dialog["controls"] if each["role"] == "button" and len(each["name"]) > 1]
    names = [each["name"] for each in buttons]
    is_new = progress.view.has_brought(dialog["text"])
    only_shows = not any(acts(each) for each in (progress.name, *names)) and any(
        lexicon.says(each, "close") for each in names
    )
    return not only_shows and bool(dialog["modal"] and is_new and len(buttons) > 1 and not progress.made.stored)


async def _unanswered_question(world: World, progress: Progress, element: Element) -> Trouble | None:
    """A task whose last click only opened "Are you sure?" has not done its job."""
    if element.in_modal or progress.step.optional:
        return None
    dialog = await world.session.call(element.frame, "blocker")
    asks = dialog and acts(progress.name) and lexicon.says(dialog["text"], "asks_to_confirm")
    if not dialog or not (asks or _offers_choice(progress, dialog)):
        return None
    question = dialog["text"][:120]
    return Trouble(Symptom.OBJECTION, f'the page asks "{question}", and no step answers', definite=True, quote=question)
