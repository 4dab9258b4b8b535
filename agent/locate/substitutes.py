"""Searches the page for an element to use in place of a missing target."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from unstuck.agent.locate.recall import recall
from unstuck.agent.locate.relocate import Relocation, relocate
from unstuck.agent.progress import Progress
from unstuck.agent.world import World
from unstuck.core.element import Element
from unstuck.core.language import lexicon
from unstuck.core.language.vetoes import veto
from unstuck.core.language.xpaths import words_in_xpath
from unstuck.core.safety.gate import Proposal, Purpose
from unstuck.core.task import Target

# A selector by id, name, test id or href.
_IDENTIFYING_SELECTOR = re.compile(
    r"""\w*(#[\w-]+|\[(id|name|href|data-[\w-]+)=[^\]]+\])|xpath///[\w*]+\[@(id|name)=[^\]]+\]"""
)


def wanted_by_words(progress: Progress) -> Element:
    """The element as far as the step's own target describes it."""
    target = progress.step.target
    assert target
    words = _words_of(target)
    return Element(name=words, role=target.role or "", id="" if words else target.selector)


def _words_of(target: Target) -> str:
    return target.words or words_in_xpath(target.xpath or "")


async def find_substitute(world: World, progress: Progress, candidates: Sequence[Element] | None = None) -> Relocation:
    """Looks for a substitute among `candidates`, or among all of the page's controls."""
    target = progress.step.target
    if not target or target.nth or progress.traits.finds_text or progress.step.positional:
        return Relocation(None, 0.0, "a target chosen by position, or data to read, has no substitute")
    remembered = None if "cases" in world.without else next(iter(recall(world.memory, progress)), None)
    candidates = await _usable_candidates(world, progress, target, remembered, candidates)
    found = Relocation(None, 0.0, "nothing is known about the element")
    for wanted, from_memory in _descriptions(progress, target, remembered):
        found = relocate(wanted, candidates, remembered=from_memory, page_words=progress.view.words)
        if found.element and (reason := _veto_reason(world, progress, wanted, found.element, remembered)):
            return Relocation.from_veto(found.element, reason)
        if found.element or found.tied:
            break
    return found if found.element else await _fallback(world, progress, candidates, found, remembered)


async def _usable_candidates(
    world: World, progress: Progress, target: Target, remembered: Element | None, candidates: Sequence[Element] | None
) -> list[Element]:
    if candidates is None:
        candidates = await world.controls(target.within)
    if target.locator:
        candidates = await target.locator.in_scope(world.session, candidates)
    fits, old_role = progress.traits.accepts, remembered.role if remembered else target.role
    return [each for each in candidates if (fits(each) or each.role == old_role) and not progress.has_ruled_out(each)]


def _descriptions(progress: Progress, target: Target, remembered: Element | None) -> Iterator[tuple[Element, bool]]:
    """What to look for, best first, and whether it comes from an earlier run."""
    if remembered:
        # `in` has already chosen the row.
        yield replace(remembered, record="", section="") if target.within else remembered, True
    if _words_of(target) or not remembered:
        yield wanted_by_words(progress), False


async def _fallback(
    world: World, progress: Progress, candidates: Sequence[Element], found: Relocation, remembered: Element | None
) -> Relocation:
    """Tries the special cases after matching by similarity has failed with `found`."""
    target = progress.step.target
    assert target
    if not found.vetoed and target.recorded and not remembered:
        found = await _by_recorded_selector(world, progress, candidates) or found
    if not found.element and target.words and not target.within:
        found = _field_beside_button(progress, candidates) or _next_page(world, progress, candidates) or found
    return found


async def _by_recorded_selector(world: World, progress: Progress, candidates: Sequence[Element]) -> Relocation | None:
    """Tries the recording's other selectors. Positional ones are skipped, since they may now match anything."""
    target = progress.step.target
    assert target
    identifying = replace(
        target, recorded=tuple(each for each in target.recorded if _IDENTIFYING_SELECTOR.fullmatch(each))
    )
    replies = await world.session.call_all("evidence", target=identifying.query)
    refs = {(frame, record["ref"]) for frame, records in replies for record in records}
    matched = [each for each in candidates if (each.frame, each.ref) in refs]
    # A field with a new label is still that field. A button with a new label may do something else.
    if len(matched) != 1 or (target.words and not matched[0].is_field):
        return None
    if target.words and _veto_reason(world, progress, wanted_by_words(progress), matched[0], None):
        return None
    return Relocation(matched[0], 0.7, f"{matched[0]} matches another recorded selector")


def _veto_reason(
    world: World, progress: Progress, wanted: Element, element: Element, remembered: Element | None
) -> str | None:
    if (
        remembered
        and remembered.record
        and element.record
        and not (progress.step.target and progress.step.target.within)
    ):
        # A match by label alone must stay in the row that an earlier run used.
        wanted = replace(wanted, record=remembered.record)
    if remembered and remembered.in_modal and not element.in_modal and element.record:
        return "it is in a row, and the wanted element was in a dialog"
    return world.gate.check(Proposal(Purpose.SUBSTITUTE, replace(element, enabled=True), wanted, progress.view.words))


def _field_beside_button(progress: Progress, candidates: Sequence[Element]) -> Relocation | None:
    """A search box often has no label, so a step names it by its form's only button."""
    if not progress.traits.fills:
        return None
    wanted = wanted_by_words(progress)
    boxes = [each for each in candidates if not each.name and each.neighbours.casefold() == wanted.name.casefold()]
    if len(boxes) != 1 or veto(wanted, boxes[0]):
        return None
    return Relocation(boxes[0], 0.7, f'{boxes[0]} is the one field beside the button "{wanted.name}"')


def leads_to_next_page(control: Element) -> bool:
    names = [re.sub(r"(?i)^(go to|show|load)( the)? ", "", each) for each in (control.name, *control.aliases)]
    by_words = any(lexicon.is_just(each, "next_page") or each.strip() in ("›", "»", ">", "→") for each in names)
    return by_words or (not control.submits and any(re.fullmatch(r"(\w+[-_])?next", each) for each in control.classes))


def _next_page(world: World, progress: Progress, candidates: Sequence[Element]) -> Relocation | None:
    """For `paginate`, any wording of "the next page" is the same control."""
    wanted = wanted_by_words(progress)
    if not progress.goal.turns_page or not leads_to_next_page(wanted):
        return None
    pagers = [each for each in candidates if leads_to_next_page(each) and not each.record]
    pagers = [each for each in pagers if not world.gate.check(Proposal(Purpose.EXPLORE, each))]
    pagers = [each for each in pagers if each.name.strip() != "»"] or pagers
    if len({each.effect or each.ref for each in pagers}) != 1:
        return None
    return Relocation(pagers[0], 0.7, f"{pagers[0]} leads to the next page")
