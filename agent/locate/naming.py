"""Builds a step's target for an element."""

from __future__ import annotations

from unstuck.agent.world import World
from unstuck.core.element import Element
from unstuck.core.task import Target


async def name_of(world: World, element: Element, kind: str, within: str | None = None) -> Target | None:
    """The shortest text target that matches this element and no other, if there is one."""
    if not element.name:
        return None
    places = [within] if within else [element.record, None] if element.record else [None, element.section]
    for target in (Target(text=element.name, within=place) for place in places):
        if [each.ref for each in await world.shown(target, kind)] == [element.ref]:
            return target
    return None
