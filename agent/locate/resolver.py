"""Decides which one element a step's target means now, or says why none does."""

from __future__ import annotations

import re
from dataclasses import asdict, dataclass, replace
from typing import Any
from urllib.parse import urldefrag, urlsplit

from playwright.async_api import Page

from unstuck.agent.goal import CLICKS, Goal, Trouble
from unstuck.agent.locate.recall import recall, without_numbered_address
from unstuck.agent.view import View
from unstuck.agent.world import World, elements
from unstuck.core.element import Element
from unstuck.core.errors import TaskError
from unstuck.core.language import lexicon
from unstuck.core.language.records import RecordId, Sameness, compare_records
from unstuck.core.language.words import holds_whole
from unstuck.core.safety.gate import acts
from unstuck.core.task import Target
from unstuck.core.trace import Symptom


@dataclass(frozen=True, slots=True)
class Match:
    element: Element
    # The page's verdict on using it, if that came with the search.
    aim: dict[str, Any] | None = None


def search_verb(goal: Goal) -> str:
    step = goal.step
    if step.verb == "extract":
        return "table" if step.shape == "table" else "extract"
    return {"scroll": "extract", "type": "fill", "mouse": "hover"}.get(step.verb, step.verb)


# Such an id counts the widgets drawn so far, and says nothing of a record.
_FRAMEWORK_ID = re.compile(r"ember\d|ext-|mui-|mat-|cdk-|yui_|gwt-uid|headlessui-|radix-|react-|rc[_-]|ui-id-|el-id-")


async def resolve(world: World, goal: Goal) -> Match | Trouble:
    """Also leaves a fresh look in `goal.view`."""
    found = await _in_tab(world, goal, None)
    missing = isinstance(found, Trouble) and found.symptom is Symptom.MISSING
    if missing and world.session.follows_tabs and not goal.view.loading and not goal.view.busy:
        found = await _in_other_tabs(world, goal) or found
    if isinstance(found, Trouble) and goal.substitute and not goal.view.loading:
        return Match(goal.substitute)
    return found


async def _in_other_tabs(world: World, goal: Goal) -> Match | None:
    here = goal.view
    for tab in reversed(world.session.tabs[:-1]):
        if isinstance(found := await _in_tab(world, goal, tab), Match):
            # A new tab that is still drawing itself may yet show the target.
            if here.timers and here.url != "about:blank" and min(here.timers) < 2000:
                break
            world.session.switch_to(tab)
            return found
    goal.view = here
    return None


async def _in_tab(world: World, goal: Goal, tab: Page | None) -> Match | Trouble:
    target = goal.step.target
    assert target
    options = world.look_options(goal.condition)
    replies = await world.search(target, search_verb(goal), tab, **options)
    goal.view = View.merge([reply["look"] for _, reply in replies], world.session.network)
    if invalid := replies[0][1].get("invalid"):
        raise TaskError(
            f"the selector is not valid: {invalid.rpartition(': ')[2]}", "Use plain CSS or XPath 1.0.", goal.step.place
        )
    if goal.view.loading:
        return Trouble(Symptom.BUSY, "the page is still loading")
    shown = [
        each for frame, reply in replies for each in elements(frame, reply["shown"]) if each.ref not in goal.passed_over
    ]
    hidden = tuple(each for frame, reply in replies for each in elements(frame, reply["hidden"]))
    if len({each.frame for each in shown}) > 1:
        shown = await _across_frames(world, shown)
    if (
        goal.step.verb in CLICKS
        and shown
        and all(each.role == "text" for each in shown)
        and await _is_mere_caption(world, goal, shown)
    ):
        shown = []
    if not shown or (target.nth or 1) > len(shown):
        if hidden:
            return Trouble(Symptom.HIDDEN, f"{hidden[0]} is on the page but hidden", elements=hidden)
        return Trouble(Symptom.MISSING, f"nothing on the page matches {target}")
    if goal.step.shape == "all":
        return Match(shown[0])
    chosen = shown[target.nth - 1] if target.nth else _single(world, goal, shown)
    if chosen is None:
        places = ", ".join(f'"{each.record or each.section or each.tag}"' for each in shown[:4])
        return Trouble(
            Symptom.AMBIGUOUS, f"{len(shown)} different elements match {target}: in {places}", elements=tuple(shown)
        )
    trouble = _numbered_otherwise(goal, target, chosen) or _drift(world, goal, target, chosen)
    return trouble or Match(chosen, next(r["aim"] for f, r in replies if f == chosen.frame))


async def _across_frames(world: World, shown: list[Element]) -> list[Element]:
    from unstuck.agent.browser.pointer import through_frames

    if any(each.role != "text" for each in shown):
        shown = [each for each in shown if each.role != "text"]
    shown = [each for each in shown if world.is_ours(each.frame)] or shown
    placed = []
    for each in shown:
        outer = await through_frames(world.session, each.frame, {"state": "ready", "x": 2, "y": 2})
        if outer["state"] != "hidden":
            placed.append(replace(each, in_modal=outer.get("modal", each.in_modal and outer["state"] == "ready")))
    return placed


async def _is_mere_caption(world: World, goal: Goal, shown: list[Element]) -> bool:
    """Words that are no control, such as a heading, do not stand for a button that was renamed or removed."""
    from unstuck.agent.locate.substitutes import find_substitute

    target = goal.step.target
    if not target or target.selector or target.role or target.locator:
        return False
    if all(each.tag in ("h1", "legend", "caption") or (each.tag[0] == "h" and acts(each.name)) for each in shown):
        return bool(goal.step.expect or acts(target.words) or (await find_substitute(world, goal)).element)
    return bool((await find_substitute(world, goal)).element)


def _single(world: World, goal: Goal, shown: list[Element]) -> Element | None:
    if len(shown) == 1:
        return shown[0]
    from unstuck.agent.locate.relocate import pick_remembered

    front, behind = [each for each in shown if each.in_modal], [each for each in shown if not each.in_modal]
    if front and behind:
        # The Continue of an offer that nobody asked for is not the Continue of the task.
        uninvited = all(lexicon.says(f"{each.section} {each.neighbours}", "marketing", "cookies") for each in front)
        invited_by = world.last.name if world.last else ""
        about_it = lexicon.says(f"{goal.step.target} {invited_by}", "marketing", "cookies", "decline", "close")
        shown = behind if uninvited and not about_it and not world.history.unsubmitted_in_modal else front
    if goal.step.verb in CLICKS and any(each.submits or each.role == "button" for each in shown):
        # A link to this very page does nothing, and one in the site's menu would drop what was typed.
        here, typed = urldefrag(goal.view.url).url.partition("?")[0], world.history.unsubmitted
        shown = [
            each
            for each in shown
            if not (each.href and (each.href.partition("?")[0] == here or (typed and each.in_nav)))
        ] or shown
    if (
        goal.step.verb == "extract"
        and len({each.name for each in shown}) == 1
        and not shown[0].is_field
        and goal.step.shape == "from"
    ):
        return shown[0]
    if len(shown) == 1 or (shown[0].effect and len({(each.effect) for each in shown}) == 1):
        return next((each for each in shown if not each.in_nav), shown[0])
    remembered = [] if "cases" in world.without else recall(world.memory, goal)
    return pick_remembered(remembered[0], shown) if remembered else None


def _numbered_otherwise(goal: Goal, target: Target, found: Element) -> Trouble | None:
    """A recording of `#delete-1` does not mean the `#delete-2` of the one row that is left."""
    if not (target.recorded and found.record) or target.within or target.nth or goal.step.positional or goal.in_loop:
        return None
    # Words that name the row are better evidence than its number.
    if holds_whole(target.text or "", found.record):
        return None
    noted = [part for each in target.recorded for part in re.findall(r"""[#="']([\w/.?=&-]*\d[\w/.-]*)""", each)]
    own = [each for each in (found.id, found.testid, found.key, urlsplit(found.href).path) if each]
    own = [each for each in own if not _FRAMEWORK_ID.match(each)]
    for old in () if set(noted) & set(own) else noted:
        if any(compare_records(RecordId(address=old), RecordId(address=each)) is Sameness.DIFFERENT for each in own):
            seen = f'{target} was recorded as {old}, and now matches only {found} in "{found.record}"'
            return Trouble(Symptom.AMBIGUOUS, seen, elements=(found,))
    return None


def _drift(world: World, goal: Goal, target: Target, found: Element) -> Trouble | None:
    # A recorded selector that chose among namesakes, and a script's locator, can drift like any selector.
    by_selector = (
        target.locator.may_drift(found) if target.locator else target.selector or (target.recorded and found.record)
    )
    if not by_selector or target.nth or goal.step.positional or goal.step.verb in ("extract", "scroll"):
        return None
    remembered = recall(world.memory, goal, this_page_only=True)
    if not remembered or any(
        (old.name, old.role, old.record, old.section, old.href)
        == (found.name, found.role, found.record, found.section, found.href)
        for old in remembered
    ):
        return None
    from unstuck.agent.locate.relocate import is_same

    now = without_numbered_address(Element.from_json(world.redactor.clean(asdict(found))), goal)
    if any(is_same(without_numbered_address(old, goal), now) for old in remembered):
        return None
    was, row = remembered[0], f' in "{found.record}"' if found.record else ""
    seen = f"{target.selector or target} now matches {found}{row}; it used to match {was}" + (
        f' in "{was.record}"' if was.record else ""
    )
    return Trouble(Symptom.DRIFTED, seen, elements=(found,))
