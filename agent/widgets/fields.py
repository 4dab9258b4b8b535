"""`fill` and `upload`. The page says what kind of widget a field is, and that kind's driver takes over."""

from __future__ import annotations

from pathlib import Path

from unstuck.agent.browser.actuator import Actuator
from unstuck.agent.trouble import Trouble
from unstuck.agent.widgets import code_boxes, dates, inline, slider, text
from unstuck.core.element import Element
from unstuck.core.trace import Symptom

# The types of field whose value is just what is typed.
KEYED = ("", "text", "email", "password", "search", "tel", "url", "number")
_DRIVERS = {"date": dates.fill, "segments": dates.fill_segments, "boxes": code_boxes.fill, "slider": slider.fill}


async def fill(actuator: Actuator, field: Element, value: str, *, keystrokes: bool = False) -> Trouble | None:
    if keystrokes:
        await text.type_keys(actuator, field, value)
        return None
    match kind := await actuator.set_value(field, value):
        case "gone":
            return Trouble(Symptom.BUSY, f"{field} would not take the focus")
        case "readonly":
            return Trouble(Symptom.DISABLED, f"{field} is read-only", elements=(field,))
        case "closed":
            return await inline.edit(actuator, field, value, fill)
        case "paste":
            await text.paste(actuator, field, value)
            return None
        case "keys":
            await text.replace(actuator, field, value)
    if driver := _DRIVERS.get(kind):
        return await driver(actuator, field, value)
    await text.retype_if_lost(actuator, field, value)
    return None


async def upload(actuator: Actuator, field: Element, file: Path) -> Trouble | None:
    if field.role == "file":
        await actuator.set_files(field, file)
    elif not await actuator.choose_file(field, file):
        return Trouble(Symptom.VALUE_REFUSED, f"{field} did not ask for a file", definite=True)
    return None
