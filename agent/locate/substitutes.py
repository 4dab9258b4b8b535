"""Looks over the page for an element that may stand in for a target that is gone."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from unstuck.agent.goal import Goal
from unstuck.agent.locate.recall import recall
from unstuck.agent.locate.relocate import Relocation, relocate
from unstuck.agent.world import World
from unstuck.core.element import Element
from unstuck.core.language import lexicon
from unstuck.core.language.vetoes import veto
from unstuck.core.safety.gate import Proposal, Purpose

_TYPED = ("textbox", "searchbox", "spinbutton", "combobox", "slider")
_CHOSEN = ("combobox", "listbox", "radiogroup")
# An id, a name, a test id or an address.
_NAMES_ONE = re.compile(r"""\w*(#[\w-]+|\[(id|name|href|data-[\w-]+)=[^\]]+\])|xpath///[\w*]+\[@(id|name)=[^\]]+\]""")


def fits(verb: str, element: Element) -> bool:
    match verb:
        case "fill" | "type":
            return element.role in _TYPED and element.tag != "select"
        case "select":
            return element.role in _CHOSEN
        case "check" | "uncheck":
            return element.is_toggle
        case "upload":
            return element.role == "file"
    return not element.is_field and not element.is_toggle


def wanted_by_words(goal: Goal) -> Element:
    target = goal.step.target
    assert target
    return Element(name=target.words, role=target.role or "", id="" if target.words else target.selector)


async def find_substitute(world: World, goal: Goal, candidates: Sequence[Element] | None = None) -> Relocation:
    target, verb = goal.step.target, goal.step.verb
    if not target or target.nth or verb in ("extract", "scroll") or goal.step.positional:
        return Relocation(None, 0.0, "a place, or data, has no substitute")
    remembered = [] if "cases" in world.without else recall(world.memory, goal)[:1]
    if candidates is None:
        candidates = await world.controls(target.within)
    if target.locator:
        candidates = await target.locator.in_scope(world.session, candidates)
    old_role = remembered[0].role if remembered else target.role
    candidates = [
        each for each in candidates if (fits(verb, each) or each.role == old_role) and each.ref not in goal.passed_over
    ]
    by_words = wanted_by_words(goal)
    # `in` has chosen the row already.
    attempts = [(replace(old, record="", section="") if target.within else old, True) for old in remembered]
    if target.words or not remembered:
        attempts.append((by_words, False))
    found = Relocation(None, 0.0, "nothing is known of it")
    for wanted, from_memory in attempts:
        found = relocate(wanted, candidates, remembered=from_memory, page_words=goal.view.words)
        if found.element and (objection := _objection(world, goal, wanted, found.element, remembered)):
            return Relocation(None, 0.0, f"the closest, {found.element}, was vetoed because {objection}", vetoed=True)
        if found.element or found.tied:
            break
    if not found.element and not found.vetoed and target.recorded and not remembered:
        found = await _by_evidence(world, goal, candidates) or found
    if not found.element and target.words and not target.within:
        found = _button_of_form(world, goal, candidates) or _next_page(world, goal, candidates) or found
    return found


async def _by_evidence(world: World, goal: Goal, candidates: Sequence[Element]) -> Relocation | None:
    """A recorded selector may have come to match anything, so it counts only where it names and does not count."""
    target = goal.step.target
    assert target
    naming = replace(target, recorded=tuple(each for each in target.recorded if _NAMES_ONE.fullmatch(each)))
    replies = await world.session.call_all("evidence", target=naming.query)
    refs = {(frame, record["ref"]) for frame, records in replies for record in records}
    noted = [each for each in candidates if (each.frame, each.ref) in refs]
    # With other words, a field is still that field. A button may now do something else.
    if len(noted) != 1 or (target.words and not noted[0].is_field):
        return None
    if target.words and _objection(world, goal, wanted_by_words(goal), noted[0], []):
        return None
    return Relocation(noted[0], 0.7, f"{noted[0]} is what another recorded selector names")


def _objection(world: World, goal: Goal, wanted: Element, element: Element, remembered: list[Element]) -> str | None:
    if remembered and remembered[0].record and element.record and not (goal.step.target and goal.step.target.within):
        # Words alone must not reach into another row than the one that memory knows.
        wanted = replace(wanted, record=remembered[0].record)
    if remembered and remembered[0].in_modal and not element.in_modal and element.record:
        return "it lies in a row, and the wanted element was in a dialog"
    return world.gate.check(Proposal(Purpose.SUBSTITUTE, replace(element, enabled=True), wanted, goal.view.words))


def _button_of_form(world: World, goal: Goal, candidates: Sequence[Element]) -> Relocation | None:
    """A search box often has no label, and is known by the words on its form's one button."""
    if goal.step.verb != "fill":
        return None
    wanted = wanted_by_words(goal)
    boxes = [each for each in candidates if not each.name and each.neighbours.casefold() == wanted.name.casefold()]
    if len(boxes) != 1 or veto(wanted, boxes[0]):
        return None
    return Relocation(boxes[0], 0.7, f'{boxes[0]} is the one field beside the button "{wanted.name}"')


def leads_to_next_page(control: Element) -> bool:
    by_words = lexicon.is_just(control.name, "next_page") or control.name.strip() in ("›", "»", ">", "→")
    return by_words or (not control.submits and any(re.fullmatch(r"(\w+[-_])?next", each) for each in control.classes))


def _next_page(world: World, goal: Goal, candidates: Sequence[Element]) -> Relocation | None:
    """For `paginate`, any wording of "the next page" is the same control."""
    wanted = wanted_by_words(goal)
    if not goal.may_be_inert or not leads_to_next_page(wanted):
        return None
    pagers = [each for each in candidates if leads_to_next_page(each) and not each.record]
    pagers = [each for each in pagers if not world.gate.check(Proposal(Purpose.EXPLORE, each))]
    pagers = [each for each in pagers if each.name.strip() != "»"] or pagers
    if len({each.effect or each.ref for each in pagers}) != 1:
        return None
    return Relocation(pagers[0], 0.7, f"{pagers[0]} leads to the next page")
