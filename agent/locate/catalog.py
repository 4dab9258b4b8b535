"""Lists a page's controls, tables and messages, each with the shortest target that matches it alone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from unstuck.agent.locate.naming import Namer
from unstuck.agent.verbs import traits_of
from unstuck.agent.world import World, elements
from unstuck.core.element import Element
from unstuck.core.language.words import normal
from unstuck.core.task import Step

# A list of fewer rows is shown whole.
_MANY_ROWS, _FIRST_ROWS = 12, 5
_READING = {
    "table": Step("extract", name="rows", shape="table"),
    "message": Step("extract", name="message", shape="from"),
}


@dataclass(frozen=True, slots=True)
class Listed:
    # "control", "table" or "message".
    kind: str
    element: Element
    # What one would do with it. A value that the person has to give is left out.
    step: Step
    # From contents.js: `box`, `value` and `options`, or a table's `columns` and `rows`.
    facts: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Catalog:
    entries: list[Listed]
    rows_left_out: int = 0


async def list_page(world: World, words: str = "", *, folds_rows: bool = False) -> Catalog:
    """With `words`, only what is named so or lies in a row or section that has them."""
    found = [("control", each, dict[str, Any]()) for each in await _controls(world, words)]
    for frame, contents in await world.session.call_all("contents"):
        found += [("message", each, {}) for each in elements(frame, contents["messages"]) if _has(each, words)]
        tables = [(elements(frame, [each.pop("element")])[0], each) for each in contents["tables"]]
        found += [("table", table, facts) for table, facts in tables if _has(table, words)]
    rows = list(dict.fromkeys(each.record for kind, each, _ in found if kind == "control" and _is_in_list(each)))
    is_form = len({each.record for _, each, _ in found if each.is_field and each.record}) > len(rows) / 4
    left_out = set(rows[_FIRST_ROWS:]) if folds_rows and len(rows) > _MANY_ROWS and not is_form else set()
    found = [each for each in found if not (_is_in_list(each[1]) and each[1].record in left_out)]
    namer, entries = Namer(world), []
    for (kind, element, own), facts in zip(found, await _facts(world, [each[1] for each in found]), strict=True):
        if step := await _step_for(namer, element, kind, facts.get("cells", ())):
            entries.append(Listed(kind, element, step, {**facts, **own}))
    return Catalog(entries, len(left_out))


async def _step_for(namer: Namer, element: Element, kind: str, cells: Sequence[str]) -> Step | None:
    step = _READING.get(kind) or Step(verb_for(element))
    target = await namer.shortest(element, "table" if kind == "table" else traits_of(step.verb).finds, cells)
    return replace(step, target=target) if target else None


def verb_for(element: Element) -> str:
    if element.is_toggle:
        return "uncheck" if element.checked and element.role != "radio" else "check"
    if element.role == "file":
        return "upload"
    if element.is_list or element.role == "combobox":
        return "select"
    return "fill" if element.is_field else "click"


def _is_in_list(element: Element) -> bool:
    """The lines of a form may be rows too."""
    return bool(element.record) and not element.is_field and not element.in_modal


def _has(element: Element, words: str) -> bool:
    return any(normal(words) in normal(each) for each in (element.name, *element.aliases))


def _has_section(element: Element, words: str) -> bool:
    return normal(words) in normal(element.section)


async def _controls(world: World, words: str) -> list[Element]:
    async def controls(within: str | None) -> list[Element]:
        replies = await world.session.call_all("controls", words=within)
        return [each for frame, records in replies for each in elements(frame, records)]

    named = [each for each in await controls(None) if _has(each, words)]
    beside = [each for each in (await controls(words) if words else ()) if each.record or _has_section(each, words)]
    return list({each.ref: each for each in (*named, *beside)}.values())


async def _facts(world: World, found: Sequence[Element]) -> list[Mapping[str, Any]]:
    """Boxes are in the pixels of the tab's window."""
    session, by_ref = world.session, {}
    for number in dict.fromkeys(each.frame for each in found):
        frame, refs = session.frame(number), [each.ref for each in found if each.frame == number]
        left, top = await session.corner_of(frame)
        for ref, facts in zip(refs, await session.call(frame, "fieldFacts", refs=refs), strict=True):
            x, y, width, height = facts.get("box") or (0, 0, 0, 0)
            by_ref[ref] = {**facts, "box": [round(each) for each in (x + left, y + top, width, height)]}
    return [by_ref[each.ref] for each in found]
