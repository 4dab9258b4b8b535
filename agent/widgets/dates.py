"""Dates and times: typed, entered segment by segment, or picked from the calendar that the field opens."""

from __future__ import annotations

from datetime import date
from typing import Any

from unstuck.agent.browser.actuator import Actuator
from unstuck.agent.trouble import Trouble
from unstuck.agent.widgets import lists, popups, text
from unstuck.agent.world import elements
from unstuck.core.element import Element
from unstuck.core.language.dates import read_moment
from unstuck.core.values import same_value

_MOST_PAGES = 600
# In months. A date that is further away is typed first, which turns most calendars to it.
_NEAR = 14


async def fill(actuator: Actuator, field: Element, value: str) -> Trouble | None:
    session = actuator.session
    hints = await session.call(field.frame, "dateHints", ref=field.ref)
    moment = read_moment(value, hints["placeholder"])
    if field.type == "date":
        if not (moment and moment.day):
            return popups.refused(field, "needs a date that can be read only one way, such as 2027-03-04")
        await actuator.set_value(field, moment.day.isoformat())
        return None
    typed = (moment and moment.written_as(hints["placeholder"])) or value
    await session.call(field.frame, "noteDrawn")
    await actuator.click(field)
    day = moment.day if moment and not moment.time else None
    if day and (shown := await _calendar(actuator, field, day)):
        if hints["is_typed"] and abs(_month_of(day) - shown["month"]) > _NEAR:
            await _type(actuator, field, typed)
        if await _calendar(actuator, field, day):
            return await pick(actuator, field, day)
    if not hints["is_typed"]:
        return popups.refused(field, "is read-only, and opened no calendar for such a value", definite=True)
    await _type(actuator, field, typed)
    # Some calendars open only at a key.
    if day and await _calendar(actuator, field, day):
        return await pick(actuator, field, day)
    await _commit(actuator, field)
    return None


async def _type(actuator: Actuator, field: Element, value: str) -> None:
    await actuator.set_value(field, value, as_text=True)
    await text.retype_if_lost(actuator, field, value)


async def _commit(actuator: Actuator, field: Element) -> None:
    """A picker takes what was typed on Enter, and a plain field when it is left."""
    if popup := await popups.opened(actuator, field):
        await popups.press_enter(actuator, field)
        await popups.close(actuator, field, popup)
    else:
        await actuator.blur()


async def shows_calendar(actuator: Actuator, field: Element) -> bool:
    return bool(await _calendar(actuator, field, date.min))


async def _calendar(actuator: Actuator, field: Element, day: date, leaving: int | None = None) -> dict[str, Any] | None:
    """The calendar once it is still, and shows another month than the one that it is `leaving`."""

    def is_decided(found: dict[str, Any]) -> bool:
        if "month" not in found:
            return leaving is None and not found["is_working"]
        return not found["is_moving"] and found["month"] != leaving

    if leaving is None:
        await actuator.session.call(field.frame, "nextFrames")
    found = await popups.watch(
        actuator, field, "calendar", is_decided, ref=field.ref, day=day.day, month=_month_of(day)
    )
    return found if "month" in found else None


async def pick(actuator: Actuator, field: Element, day: date) -> Trouble | None:
    shown = await _turn_to(actuator, field, day)
    if not shown or not shown["day"]:
        return popups.refused(field, f"has a calendar that does not turn to {day:%B %Y}", definite=True)
    is_chosen = await _choose(actuator, field, day, shown)
    # A calendar may replace its days, or keep them from the pointer, just after its title has changed.
    if not is_chosen and (again := await _turn_to(actuator, field, day)) and again["day"]:
        shown, is_chosen = again, await _choose(actuator, field, day, again)
    await popups.close(actuator, field, shown["ref"])
    return None if is_chosen else popups.refused(field, f"does not offer {day}", definite=True)


async def _choose(actuator: Actuator, field: Element, day: date, shown: dict[str, Any]) -> bool:
    # A click on the day that is chosen already may clear it.
    reading = await actuator.session.call(field.frame, "reading", ref=field.ref) or ""
    if shown["is_chosen"] and same_value(day.isoformat(), reading):
        return True
    return not shown["is_closed"] and await actuator.click(elements(field.frame, [shown["day"]])[0])


async def _turn_to(actuator: Actuator, field: Element, day: date) -> dict[str, Any] | None:
    """Each pager is taken at its looks until it has shown how far it moves."""
    shown, steps = await _calendar(actuator, field, day), dict[int, int]()
    for _ in range(_MOST_PAGES):
        if not shown or not (away := _month_of(day) - shown["month"]):
            return shown
        left = {index: abs(away - steps.get(index, each["step"])) for index, each in enumerate(shown["pagers"])}
        helpful = [index for index in left if left[index] < abs(away)] or [each for each in left if each not in steps]
        if not helpful:
            return await _turn_by_lists(actuator, field, day, shown)
        index, month = min(helpful, key=left.__getitem__), shown["month"]
        clicked = await actuator.click(elements(field.frame, [shown["pagers"][index]["element"]])[0])
        shown = await _calendar(actuator, field, day, month if clicked else None)
        steps[index] = shown["month"] - month if shown else 0
    return None


async def _turn_by_lists(actuator: Actuator, field: Element, day: date, shown: dict[str, Any]) -> dict[str, Any] | None:
    """A calendar without pagers has its year and its month in a list each."""
    for _ in range(len(shown["lists"])):
        [first, *_], month = shown["lists"], shown["month"]
        is_chosen = await _choose_any(actuator, elements(field.frame, [first["element"]])[0], first["options"])
        turned = await _calendar(actuator, field, day, month) if is_chosen else None
        if not turned or not turned["lists"]:
            return turned if turned and turned["month"] == _month_of(day) else None
        shown = turned
    return None


async def _choose_any(actuator: Actuator, field: Element, options: list[str]) -> bool:
    for option in options:
        if not isinstance(await lists.select(actuator, field, option), Trouble):
            return True
    return False


def _month_of(day: date) -> int:
    return day.year * 12 + day.month - 1


async def fill_segments(actuator: Actuator, field: Element, value: str) -> Trouble | None:
    segments = await actuator.session.call(field.frame, "segments", ref=field.ref)
    units = [each["unit"] for each in segments]
    moment = read_moment(value, " ".join(unit[0] * 2 for unit in units if unit in ("year", "month", "day")))
    keys = moment.by_unit(twelve_hours="meridiem" in units) if moment else {}
    if lacking := [unit for unit in units if unit not in keys]:
        return popups.refused(field, f"also asks for the {lacking[0]}", definite=True)
    for segment in segments:
        part = Element(segment["ref"], field.frame)
        await actuator.focus(part)
        await actuator.session.call(field.frame, "nextFrames")
        await actuator.type_keys(keys[segment["unit"]], delay_ms=10)
    await actuator.blur()
    return None
