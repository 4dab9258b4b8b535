"""A cell, a text or a button that opens an editor or a calendar when it is clicked."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from unstuck.agent.browser.actuator import Actuator
from unstuck.agent.browser.pointer import aim
from unstuck.agent.trouble import Trouble
from unstuck.agent.widgets import dates, popups
from unstuck.agent.world import elements
from unstuck.core.element import Element
from unstuck.core.language.dates import read_moment
from unstuck.core.language.words import holds_whole
from unstuck.core.values import same_value

Fill = Callable[[Actuator, Element, str], Awaitable[Trouble | None]]


async def edit(actuator: Actuator, field: Element, value: str, fill_editor: Fill) -> Trouble | None:
    session, trying_actuator = actuator.session, popups.without_writes(actuator)
    place = await session.call(field.frame, "placeOf", ref=field.ref)
    await session.call(field.frame, "noteDrawn")
    await trying_actuator.click(field)
    moment = read_moment(value)
    if moment and moment.day and await dates.shows_calendar(actuator, field):
        return await dates.pick(actuator, field, moment.day)
    editor = await _editor(trying_actuator, field)
    if held := trying_actuator.permit.held:
        return popups.refused(field, f"is no field: a click on it would send {held[0]}", definite=True)
    if not editor:
        return popups.refused(field, "cannot be typed into", definite=True)
    if trouble := await fill_editor(actuator, editor, value):
        return trouble
    await popups.press_enter(actuator, editor)
    if await session.call(field.frame, "staysOpen", ref=editor.ref):
        await actuator.blur()

    def shows_value(lines: list[str] | None) -> bool:
        return not value or any(same_value(value, line) or holds_whole(line, value) for line in lines or ())

    if shows_value(await popups.watch(actuator, field, "textIn", shows_value, ref=place)):
        return None
    # An editor with a Save button of its own stays open, and the task presses that.
    kept = await session.call(field.frame, "reading", ref=editor.ref)
    return None if kept and same_value(value, kept) else popups.refused(field, "did not keep the value", definite=True)


async def _editor(actuator: Actuator, field: Element) -> Element | None:
    """A grid's cell takes a click as a selection, and a double click as an edit."""
    session = actuator.session
    await session.call(field.frame, "nextFrames")
    found = await session.call(field.frame, "openedEditor")
    if not found and not actuator.permit.held:
        if field.role != "button" and (spot := await aim(session, field, "click"))["state"] == "ready":
            await actuator.press_at(spot, count=2)
        found = await popups.watch(actuator, field, "openedEditor", bool)
    return elements(field.frame, [found])[0] if found else None
