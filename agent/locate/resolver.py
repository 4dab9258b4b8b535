"""Decides which one element a step's target means now, or says why none does."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from playwright.async_api import Page

from unstuck.agent.locate.advice import telling_apart
from unstuck.agent.locate.drift import drifted, numbered_otherwise
from unstuck.agent.locate.naming import across_frames
from unstuck.agent.locate.recall import recall
from unstuck.agent.locate.unseen import bring_into_view
from unstuck.agent.progress import Progress
from unstuck.agent.trouble import STILL_LOADING, Trouble
from unstuck.agent.view import View
from unstuck.agent.world import World, elements
from unstuck.core.element import Element, without_anchor
from unstuck.core.errors import TaskError
from unstuck.core.language import lexicon
from unstuck.core.language.words import normal
from unstuck.core.safety.gate import acts
from unstuck.core.task import Target
from unstuck.core.trace import Symptom

# Each frame's number, with its reply from `locate` in calls.js.
Replies = list[tuple[int, Any]]


@dataclass(frozen=True, slots=True)
class Match:
    element: Element
    # Whether it is actionable, and where to point, if that came with the search.
    aim: dict[str, Any] | None = None


async def resolve(world: World, progress: Progress, start: dict[str, Any] | None = None) -> Match | Trouble:
    """Also leaves a fresh look in `progress.view`. With `start`, a ready match is watched from then on."""
    found = await _in_tab(world, progress, None, start)
    missing = isinstance(found, Trouble) and found.symptom is Symptom.MISSING
    if missing and world.session.follows_tabs and not progress.view.loading and not progress.view.busy:
        found = await _in_other_tabs(world, progress) or found
    if missing and isinstance(found, Trouble) and not progress.substitute and await bring_into_view(world, progress):
        found = await _in_tab(world, progress, None)
    if isinstance(found, Trouble) and progress.substitute and not progress.view.loading:
        return Match(progress.substitute)
    return found


async def _in_other_tabs(world: World, progress: Progress) -> Match | None:
    here = progress.view
    for tab in reversed(world.session.tabs[:-1]):
        if isinstance(found := await _in_tab(world, progress, tab), Match):
            # A new tab that is still drawing itself may yet show the target.
            if here.url != "about:blank" and here.has_timer_within(1999):
                break
            world.session.switch_to(tab)
            return found
    progress.note_view(here)
    return None


async def _in_tab(
    world: World, progress: Progress, tab: Page | None, start: dict[str, Any] | None = None
) -> Match | Trouble:
    step, target = progress.step, progress.step.target
    assert target
    replies = await _search(world, progress, target, tab, start)
    if progress.view.loading:
        return STILL_LOADING
    shown = await _candidates(world, progress, target, replies)
    if len(shown) < (target.nth or 1):
        return _not_shown(target, replies)
    if step.shape == "all":
        return Match(shown[0])
    if not (chosen := shown[target.nth - 1] if target.nth else _single(world, progress, shown)):
        return _ambiguous(target, shown, _in_meant_layer(world, progress, shown))
    reply = dict(replies)[chosen.frame]
    if reply.get("added") and (doubt := _doubt_of_near_match(world, progress, target, chosen)):
        return doubt
    trouble = numbered_otherwise(progress, target, chosen) or drifted(world, progress, target, chosen)
    return trouble or Match(chosen, reply["aim"])


def _doubt_of_near_match(world: World, progress: Progress, target: Target, found: Element) -> Trouble | None:
    """The exact name may be yet to come. If an earlier run found it, this one is a substitute, with those checks."""
    if (progress.view.busy or progress.view.has_timer_within(500)) and progress.age < world.policy.patience / 2:
        return Trouble(Symptom.BUSY, f"the page may yet show {target}", working=True)
    known = [normal(each.name) for each in recall(world.memory, progress)]
    was_exact = known and all(name == normal(target.words) != normal(found.name) for name in known)
    is_count = not any(char.isalpha() for char in normal(found.name).replace(normal(target.words), ""))
    return _not_shown(target, []) if was_exact and not is_count else None


async def _search(
    world: World, progress: Progress, target: Target, tab: Page | None, start: dict[str, Any] | None
) -> Replies:
    kind = "table" if progress.step.shape == "table" else progress.traits.finds
    replies = await world.search(target, kind, tab, **world.look_options(progress.condition), start=start)
    progress.note_view(View.merge([reply["look"] for _, reply in replies], world.session.network))
    if invalid := replies[0][1].get("invalid"):
        cause = f"the selector is not valid: {invalid.rpartition(': ')[2]}"
        raise TaskError(cause, "Use plain CSS or XPath 1.0.", progress.step.place)
    return replies


async def _candidates(world: World, progress: Progress, target: Target, replies: Replies) -> list[Element]:
    shown = [each for frame, reply in replies for each in elements(frame, reply["shown"])]
    shown = [each for each in shown if each.ref not in progress.passed_over]
    shown = await across_frames(world, shown)
    only_text = progress.traits.clicks and shown and all(each.role == "text" for each in shown)
    return [] if only_text and await _is_caption(world, progress, target, shown) else shown


def _not_shown(target: Target, replies: Replies) -> Trouble:
    if hidden := tuple(each for frame, reply in replies for each in elements(frame, reply["hidden"])):
        return Trouble(Symptom.HIDDEN, f"{hidden[0]} is on the page but hidden", elements=hidden)
    return Trouble(Symptom.MISSING, f"nothing on the page matches {target}")


def _ambiguous(target: Target, shown: list[Element], meant: list[Element]) -> Trouble:
    seen = f"{len(shown)} different elements match {target}: add {telling_apart(shown, meant)}"
    return Trouble(Symptom.AMBIGUOUS, seen, elements=tuple(shown))


async def _is_caption(world: World, progress: Progress, target: Target, shown: list[Element]) -> bool:
    """Words that are no control, such as a heading, do not stand for a button that was renamed or removed."""
    from unstuck.agent.locate.substitutes import find_substitute

    if target.selector or target.role or target.locator:
        return False
    headings = all(
        each.tag in ("h1", "legend", "caption") or (each.tag[0] == "h" and acts(each.name)) for each in shown
    )
    if headings and (progress.step.expect or acts(target.words)):
        return True
    return bool((await find_substitute(world, progress)).element)


def _single(world: World, progress: Progress, shown: list[Element]) -> Element | None:
    """The one that is meant among several matches, if that can be told."""
    if len(shown) == 1:
        return shown[0]
    from unstuck.agent.locate.relocate import pick_remembered

    shown = _in_meant_layer(world, progress, shown)
    if progress.traits.clicks:
        shown = _without_idle_links(world, progress, shown)
    if progress.traits.fills and _is_amount_with_unit(shown):
        return shown[0]
    if progress.step.shape == "from" and not shown[0].is_field and len({each.name for each in shown}) == 1:
        return shown[0]
    if len(shown) == 1 or (shown[0].effect and len({each.effect for each in shown}) == 1):
        return min(shown, key=lambda each: each.in_nav)
    remembered = [] if "cases" in world.without else recall(world.memory, progress)
    return pick_remembered(remembered[0], shown) if remembered else None


def _is_amount_with_unit(shown: list[Element]) -> bool:
    """A text box, and a list that follows it on its line or just under it."""
    if [each.is_list for each in shown] != [False, True] or shown[0].frame != shown[1].frame:
        return False
    (x, y, width, height), (list_x, list_y, *_) = (each.box for each in shown)
    return x - 8 <= list_x <= x + width + 48 and y - 8 <= list_y <= y + height + 8


def _in_meant_layer(world: World, progress: Progress, shown: list[Element]) -> list[Element]:
    """A dialog comes before the page behind it, unless it is an offer that nobody asked for."""
    front, behind = [each for each in shown if each.in_modal], [each for each in shown if not each.in_modal]
    if not (front and behind):
        return shown
    uninvited = all(lexicon.says(f"{each.section} {each.neighbours}", "marketing", "cookies") for each in front)
    asked = f"{progress.step.target} {world.last.name if world.last else ''}"
    about_it = lexicon.says(asked, "marketing", "cookies", "decline", "close")
    return behind if uninvited and not about_it and not world.history.unsubmitted_in_modal else front


def _route(url: str) -> str:
    return without_anchor(url).partition("?")[0]


def _without_idle_links(world: World, progress: Progress, shown: list[Element]) -> list[Element]:
    """Beside a button, a link to this very page does nothing, and one in the site's menu would drop what was typed."""
    here, typed = _route(progress.view.url), world.history.unsubmitted
    if not any(each.submits or each.role == "button" for each in shown):
        # The last of a page's breadcrumbs has its name and no address.
        crumbs = [each for each in shown if each.role == "link" and each.in_nav and not (each.href or each.effect)]
        is_here = any(_route(each.href) == here for each in shown)
        return [each for each in shown if not (is_here and each in crumbs)]
    idle = [each for each in shown if each.href and (_route(each.href) == here or (typed and each.in_nav))]
    return [each for each in shown if each not in idle] or shown
