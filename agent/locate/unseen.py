"""Looks where a person would before calling a target missing: at tooltips, and through lists that draw only a part."""

from __future__ import annotations

import time

from unstuck.agent.browser.actuator import Actuator
from unstuck.agent.progress import Progress
from unstuck.agent.world import World, elements
from unstuck.core.safety.permits import Permit, Scope
from unstuck.core.task import Target

_LONGEST_SCROLL = 20.0


async def bring_into_view(world: World, progress: Progress) -> bool:
    """Once for each step, when the page is at rest. True if the target may now be found."""
    target, view = progress.step.target, progress.view
    if not (target and target.words) or target.nth or progress.step.call or progress.traits.finds_text:
        return False
    if progress.has_looked_around or view.busy or (view.has_timer_within(500) and progress.age < 1):
        return False
    progress.note_looked_around()
    kind = progress.traits.finds
    by_tooltip = progress.traits.clicks and await _read_tooltips(world, target, kind)
    return by_tooltip or await _scroll_virtual_lists(world, target, kind)


async def _read_tooltips(world: World, target: Target, kind: str) -> bool:
    """All are read, so that two controls with one name are seen to be two."""
    session, has_read = world.session, False
    actuator = Actuator(session, Permit(Scope.NOTHING, may_load=lambda _: False))
    for frame, records in await session.call_all("unlabelled", words=target.within):
        for control in elements(frame, records) if world.is_ours(frame) else ():
            await session.call(frame, "noteTooltips")
            has_read |= await actuator.hover(control) and bool(
                await session.call(frame, "readTooltip", ref=control.ref)
            )
    return has_read and bool(await world.shown(target, kind))


async def _scroll_virtual_lists(world: World, target: Target, kind: str) -> bool:
    session, deadline = world.session, time.monotonic() + _LONGEST_SCROLL
    for frame, panes in await session.call_all("virtualLists"):
        for pane in panes:
            await session.call(frame, "scrollListTo", ref=pane["ref"], top=0)
            while time.monotonic() < deadline:
                await world.settled(timers=60)
                if await world.shown(target, kind):
                    return True
                if not await session.call(frame, "scrollList", ref=pane["ref"]):
                    break
            await session.call(frame, "scrollListTo", **pane)
    return False
