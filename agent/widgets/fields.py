"""Putting values into fields, native or scripted."""

from __future__ import annotations

import asyncio
import time
from pathlib import Path

from unstuck.agent.browser.actuator import Actuator
from unstuck.agent.trouble import Trouble
from unstuck.agent.world import elements
from unstuck.core.element import Element
from unstuck.core.trace import Symptom
from unstuck.core.values import same_value

_OPTIONS_TIMEOUT = 4.0
# The types of field whose value is just what is typed.
KEYED = ("", "text", "email", "password", "search", "tel", "url", "number")


async def fill(actuator: Actuator, field: Element, value: str, *, keystrokes: bool = False) -> Trouble | None:
    outcome = "keys" if keystrokes else await actuator.set_value(field, value)
    match outcome:
        case "gone":
            return Trouble(Symptom.BUSY, f"{field} would not take the focus")
        case "readonly":
            return Trouble(Symptom.DISABLED, f"{field} is read-only", elements=(field,))
        case "unfit":
            return Trouble(Symptom.VALUE_REFUSED, f"{field} cannot be typed into", definite=True)
        case "paste":
            await actuator.focus(field)
            await actuator.press_key("ControlOrMeta+A")
            await actuator.paste(field, value)
            return None
        case "keys":
            await _type(actuator, field, value, one_by_one=keystrokes)
    reading = await actuator.session.call(field.frame, "reading", ref=field.ref)
    if reading is not None and not keystrokes and not same_value(value, reading):
        # Masked inputs take their value from key events.
        await _type(actuator, field, value, one_by_one=True)
    return None


async def _type(actuator: Actuator, field: Element, value: str, *, one_by_one: bool) -> None:
    if not await actuator.focus(field):
        return
    await actuator.press_key("ControlOrMeta+A")
    if one_by_one or not value:
        await actuator.press_key("Backspace")
    if not one_by_one:
        await actuator.insert_text(value)
        return
    # Only the end of a long text needs real keys. Enter and Tab would submit or leave the field.
    start = max(len(value) - 64, value.rfind("\n") + 1, value.rfind("\t") + 1, 0)
    if start:
        await actuator.insert_text(value[:start])
    await actuator.type_keys(value[start:], delay_ms=5)


async def select(
    actuator: Actuator, field: Element, option: str, by: str | None = None, *, remove: bool = False
) -> str | Trouble:
    """Chooses exactly that option. Returns the label that the field should then show."""
    chosen = await actuator.choose(field, option, by, remove=remove)
    match chosen["state"]:
        case "done":
            return str(chosen["label"])
        case "radio":
            radio = elements(field.frame, [chosen["element"]])[0]
            if radio.checked or await actuator.click(radio):
                return radio.name
            return Trouble(Symptom.DISABLED, f"{radio} cannot be clicked", elements=(radio,))
        case "widget":
            return await _select_in_widget(actuator, field, option)
        case "several":
            return Trouble(Symptom.VALUE_REFUSED, f'{field} has several options named "{option}"', definite=True)
        case "absent":
            return _not_offered(field, option, chosen["offered"])
    return Trouble(Symptom.BUSY, f"{field} was redrawn")


async def _select_in_widget(actuator: Actuator, field: Element, option: str) -> str | Trouble:
    is_open = field.expanded or field.role == "listbox"
    await actuator.session.call(field.frame, "noteOptions", option=option)
    if not is_open and not await actuator.click(field):
        return Trouble(Symptom.BUSY, f"{field} could not be opened")
    if not (missed := await _click_option(actuator, field, option)):
        return option
    matches, offered = missed
    if offered and not field.in_modal:
        await actuator.press_key("Escape")
    if matches > 1:
        return Trouble(Symptom.VALUE_REFUSED, f'{field} has several options named "{option}"', definite=True)
    return _not_offered(field, option, offered)


async def _click_option(actuator: Actuator, field: Element, option: str) -> tuple[int, list[str]] | None:
    """Searches or scrolls the open list. None once clicked, or else the number of matches and the options on offer."""
    began, searched = time.monotonic(), False
    while True:
        found = await actuator.session.call(field.frame, "openOptions", ref=field.ref, option=option)
        wanted, waited = elements(field.frame, found["wanted"]), time.monotonic() - began
        if len(wanted) == 1 and await actuator.click(wanted[0]):
            return None
        if waited > _OPTIONS_TIMEOUT or (len(wanted) > 1 and waited > 0.5):
            return len(wanted), found["offered"]
        if not wanted and found["search"] and not searched:
            searched = True
            await _type(actuator, Element(found["search"], field.frame), option, one_by_one=True)
        elif not wanted and found["scroller"] and not searched:
            await actuator.session.call(field.frame, "scrollPage", ref=found["scroller"], how="down")
        await asyncio.sleep(0.03)


def _not_offered(field: Element, option: str, offered: list[str]) -> Trouble:
    others = ", ".join(f'"{each}"' for each in offered[:8]) or "nothing"
    return Trouble(Symptom.VALUE_REFUSED, f'{field} has no option "{option}"; it offers {others}', elements=(field,))


async def upload(actuator: Actuator, field: Element, file: Path) -> Trouble | None:
    if field.role == "file":
        await actuator.set_files(field, file)
    elif not await actuator.choose_file(field, file):
        return Trouble(Symptom.VALUE_REFUSED, f"{field} did not ask for a file", definite=True)
    return None
