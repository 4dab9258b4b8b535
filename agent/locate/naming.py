"""Builds a step's target for an element."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from unstuck.agent.browser.pointer import through_frames
from unstuck.agent.world import World, elements
from unstuck.core.element import Element
from unstuck.core.task import Target

# With this `nth`, a search lists every match, in the order in which `nth` counts them.
_EVERY = 5000
_NOT_ARIA = ("", "clickable", "text", "pixels")


async def name_of(world: World, element: Element, kind: str, within: str | None = None) -> Target | None:
    """The shortest text target that matches this element and no other, if there is one."""
    if not element.name:
        return None
    places = [within] if within else [element.record, None] if element.record else [None, element.section]
    for target in (Target(text=element.name, within=place) for place in places):
        if [each.ref for each in await world.shown(target, kind)] == [element.ref]:
            return target
    return None


async def across_frames(world: World, shown: list[Element]) -> list[Element]:
    """Of matches in several frames, those that a step may mean."""
    if len({each.frame for each in shown}) < 2:
        return shown
    shown = [each for each in shown if each.role != "text"] or shown
    shown = [each for each in shown if world.is_ours(each.frame)] or shown
    placed = []
    for each in shown:
        outer = await through_frames(world.session, each.frame, {"state": "ready", "x": 2, "y": 2})
        if outer["state"] != "hidden":
            placed.append(replace(each, in_modal=outer.get("modal", each.in_modal and outer["state"] == "ready")))
    return placed


class Namer:
    """Finds targets by trying them on the page, which must not change meanwhile."""

    def __init__(self, world: World) -> None:
        self._world, self._matches = world, dict[tuple[Target, str], list[int]]()

    async def shortest(self, element: Element, kind: str, cells: Sequence[str] = ()) -> Target | None:
        """Words come before a position, and that before a selector. `cells` are the texts of the element's row."""
        worded = list(_by_words(element, cells))
        for target in worded:
            if await self._refs(target, kind) == [element.ref]:
                return target
        counted = [each for each in worded if each.within == element.record != ""] + worded
        for target in counted:
            if element.ref in (refs := await self._refs(replace(target, nth=_EVERY), kind)):
                return replace(target, nth=refs.index(element.ref) + 1)
        for target in _by_selector(element):
            if await self._refs(target, kind) == [element.ref]:
                return target
        return None

    async def _refs(self, target: Target, kind: str) -> list[int]:
        if (target, kind) not in self._matches:
            replies = await self._world.search(target, kind)
            shown = [each for frame, reply in replies for each in elements(frame, reply.get("shown", []))]
            self._matches[target, kind] = [each.ref for each in await across_frames(self._world, shown)]
        return self._matches[target, kind]


def _by_words(element: Element, cells: Sequence[str]) -> Iterator[Target]:
    """A name is preferred to a shorter alias, since it is what the screen shows."""
    role = None if element.role in _NOT_ARIA else element.role
    # A search ignores the colon or the asterisk after a label.
    names = [each.rstrip(": *") or each for each in (element.name, *element.aliases[:12]) if each.strip()]
    places = [each for each in dict.fromkeys((element.record, *cells, element.section)) if each.strip()]
    is_table = role == "table"
    for name in names if is_table else names[:3]:
        yield Target(text=name)
        yield from (Target(text=name, within=place) for place in places if place != name and not is_table)
        if role and not is_table:
            yield Target(text=name, role=role)
            yield from (Target(text=name, role=role, within=place) for place in places if place != name)
    if role:
        yield from (Target(role=role, within=place) for place in (None, *places))


def _by_selector(element: Element) -> Iterator[Target]:
    if element.testid:
        yield Target(testid=element.testid)
    yield Target(xpath=element.xpath)
