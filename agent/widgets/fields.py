"""Putting values into fields, native or scripted."""

from __future__ import annotations

import asyncio
import time
from pathlib import Path

from playwright.async_api import Error

from unstuck.agent.browser import pointer
from unstuck.agent.browser.session import Interrupted, Session
from unstuck.agent.trouble import Trouble
from unstuck.agent.world import elements
from unstuck.core.element import Element
from unstuck.core.trace import Symptom
from unstuck.core.values import same_value

_OPTIONS_TIMEOUT = 4.0
# The types of field whose value is just what is typed.
KEYED = ("", "text", "email", "password", "search", "tel", "url", "number")


async def fill(session: Session, field: Element, value: str, *, keystrokes: bool = False) -> Trouble | None:
    outcome = "keys" if keystrokes else await session.call(field.frame, "setValue", ref=field.ref, value=value)
    match outcome:
        case "gone":
            return Trouble(Symptom.BUSY, f"{field} would not take the focus")
        case "readonly":
            return Trouble(Symptom.DISABLED, f"{field} is read-only", elements=(field,))
        case "unfit":
            return Trouble(Symptom.VALUE_REFUSED, f"{field} cannot be typed into", definite=True)
        case "paste":
            await session.call(field.frame, "takeFocus", ref=field.ref)
            await session.bounded(session.page.keyboard.press("ControlOrMeta+A"))
            await session.call(field.frame, "paste", value=value)
            return None
        case "keys":
            await _type(session, field, value, one_by_one=keystrokes)
    reading = await session.call(field.frame, "reading", ref=field.ref)
    if reading is not None and not keystrokes and not same_value(value, reading):
        # Masked inputs take their value from key events.
        await _type(session, field, value, one_by_one=True)
    return None


async def _type(session: Session, field: Element, value: str, *, one_by_one: bool) -> None:
    keyboard = session.page.keyboard
    if not await session.call(field.frame, "takeFocus", ref=field.ref):
        return
    await session.bounded(keyboard.press("ControlOrMeta+A"))
    if one_by_one or not value:
        await session.bounded(keyboard.press("Backspace"))
    if not one_by_one:
        await session.bounded(keyboard.insert_text(value))
        return
    # Only the end of a long text needs real keys. Enter and Tab would submit or leave the field.
    start = max(len(value) - 64, value.rfind("\n") + 1, value.rfind("\t") + 1, 0)
    if start:
        await session.bounded(keyboard.insert_text(value[:start]))
    await session.bounded(keyboard.type(value[start:], delay=5))


async def select(
    session: Session, field: Element, option: str, by: str | None = None, *, remove: bool = False
) -> str | Trouble:
    """Chooses exactly that option. Returns the label that the field should then show."""
    chosen = await session.call(field.frame, "choose", ref=field.ref, option=option, by=by, remove=remove)
    match chosen["state"]:
        case "done":
            return str(chosen["label"])
        case "radio":
            radio = elements(field.frame, [chosen["element"]])[0]
            if radio.checked or await pointer.click(session, radio):
                return radio.name
            return Trouble(Symptom.DISABLED, f"{radio} cannot be clicked", elements=(radio,))
        case "widget":
            return await _select_in_widget(session, field, option)
        case "several":
            return Trouble(Symptom.VALUE_REFUSED, f'{field} has several options named "{option}"', definite=True)
        case "absent":
            return _not_offered(field, option, chosen["offered"])
    return Trouble(Symptom.BUSY, f"{field} was redrawn")


async def _select_in_widget(session: Session, field: Element, option: str) -> str | Trouble:
    is_open = field.expanded or field.role == "listbox"
    await session.call(field.frame, "noteOptions", option=option)
    if not is_open and not await pointer.click(session, field):
        return Trouble(Symptom.BUSY, f"{field} could not be opened")
    if not (missed := await _click_option(session, field, option)):
        return option
    matches, offered = missed
    if offered and not field.in_modal:
        await session.bounded(session.page.keyboard.press("Escape"))
    if matches > 1:
        return Trouble(Symptom.VALUE_REFUSED, f'{field} has several options named "{option}"', definite=True)
    return _not_offered(field, option, offered)


async def _click_option(session: Session, field: Element, option: str) -> tuple[int, list[str]] | None:
    """Searches or scrolls the open list. None once clicked, or else the number of matches and the options on offer."""
    began, searched = time.monotonic(), False
    while True:
        found = await session.call(field.frame, "openOptions", ref=field.ref, option=option)
        wanted, waited = elements(field.frame, found["wanted"]), time.monotonic() - began
        if len(wanted) == 1 and await pointer.click(session, wanted[0]):
            return None
        if waited > _OPTIONS_TIMEOUT or (len(wanted) > 1 and waited > 0.5):
            return len(wanted), found["offered"]
        if not wanted and found["search"] and not searched:
            searched = True
            await _type(session, Element(found["search"], field.frame), option, one_by_one=True)
        elif not wanted and found["scroller"] and not searched:
            await session.call(field.frame, "scrollPage", ref=found["scroller"], how="down")
        await asyncio.sleep(0.03)


def _not_offered(field: Element, option: str, offered: list[str]) -> Trouble:
    others = ", ".join(f'"{each}"' for each in offered[:8]) or "nothing"
    return Trouble(Symptom.VALUE_REFUSED, f'{field} has no option "{option}"; it offers {others}', elements=(field,))


async def upload(session: Session, field: Element, file: Path) -> Trouble | None:
    if field.role == "file":
        script = "ref => window[Symbol.for('unstuck')].deref(ref)"
        handle = (await session.bounded(session.frame(field.frame).evaluate_handle(script, field.ref))).as_element()
        if not handle:
            raise Interrupted
        await session.bounded(handle.set_input_files(file))
        return None
    try:
        async with session.page.expect_file_chooser(timeout=3000) as opening:
            await pointer.click(session, field)
        await (await opening.value).set_files(file)
    except Error:
        return Trouble(Symptom.VALUE_REFUSED, f"{field} did not ask for a file", definite=True)
    return None
