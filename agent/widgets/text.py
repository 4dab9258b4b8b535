"""Text fields and editors."""

from __future__ import annotations

from unstuck.agent.browser.actuator import Actuator
from unstuck.core.element import Element
from unstuck.core.values import same_value


async def replace(actuator: Actuator, field: Element, value: str, *, keys: int = 0) -> None:
    """Replaces the text by real input. Its last `keys` characters are typed one by one."""
    if not await actuator.focus(field):
        return
    await actuator.press_key("ControlOrMeta+A")
    if keys >= len(value):
        await actuator.press_key("Backspace")
    # Enter and Tab would submit or leave the field.
    start = max(len(value) - keys, value.rfind("\n") + 1, value.rfind("\t") + 1, 0)
    if start:
        await actuator.insert_text(value[:start])
    if value[start:]:
        await actuator.type_keys(value[start:], delay_ms=5)


async def type_keys(actuator: Actuator, field: Element, value: str) -> None:
    """Only the end of a long text needs real keys."""
    await replace(actuator, field, value, keys=64)


async def retype_if_lost(actuator: Actuator, field: Element, value: str) -> None:
    """Masked inputs take their value from key events."""
    reading = await actuator.session.call(field.frame, "reading", ref=field.ref)
    if reading is not None and not same_value(value, reading):
        await type_keys(actuator, field, value)


async def paste(actuator: Actuator, field: Element, value: str) -> None:
    await actuator.focus(field)
    await actuator.press_key("ControlOrMeta+A")
    await actuator.paste(field, value)
