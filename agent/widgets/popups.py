"""Opening what a control holds, committing what was typed there, and closing it again."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from unstuck.agent.browser.actuator import Actuator
from unstuck.agent.browser.pointer import through_frames
from unstuck.agent.trouble import Trouble
from unstuck.core.element import Element
from unstuck.core.safety.permits import Permit, Scope
from unstuck.core.trace import Symptom


def refused(field: Element, why: str, *, definite: bool = False) -> Trouble:
    return Trouble(Symptom.VALUE_REFUSED, f"{field} {why}", definite=definite, elements=(field,))


def without_writes(actuator: Actuator) -> Actuator:
    """For an input whose meaning the page has yet to show. `actuator` takes over again with its next action."""
    return Actuator(actuator.session, Permit(Scope.NOTHING, may_load=lambda _: False))


async def watch(actuator: Actuator, field: Element, name: str, until: Callable[[Any], object], **options: Any) -> Any:
    """Calls the page script frame by frame, until its answer is the awaited one or a second has passed."""
    deadline, frames = time.monotonic() + 1, 0
    while not until(answer := await actuator.session.call(field.frame, name, **options)):
        # On a busy machine a second may hold only a few frames.
        if (frames := frames + 1) > 12 and time.monotonic() > deadline:
            break
        await actuator.session.call(field.frame, "nextFrames")
    return answer


async def opened(actuator: Actuator, field: Element) -> int | None:
    """The pop-up that has come since `noteDrawn`."""
    found = await watch(
        actuator, field, "openedPopup", lambda each: each["ref"] or not each["is_working"], ref=field.ref
    )
    return int(found["ref"]) if found["ref"] else None


async def press_enter(actuator: Actuator, field: Element) -> None:
    """The widget gets the key, and its form is not submitted."""
    await actuator.session.call(field.frame, "keepEnterLocal")
    await actuator.press_key("Enter")


async def close(actuator: Actuator, field: Element, part: int) -> None:
    """Closes the pop-up that holds `part`. Escape comes last, since it may close a dialog too."""
    session = actuator.session

    async def stays_open() -> bool:
        return bool(await session.call(field.frame, "staysOpen", ref=part))

    if not await stays_open():
        return
    said_open = await session.call(field.frame, "saysOpen", ref=field.ref)
    await actuator.blur()
    if not await stays_open():
        return
    if spot := await session.call(field.frame, "spotBeside", ref=field.ref):
        await actuator.press_at(await through_frames(session, field.frame, spot))
        if not await stays_open():
            return
    if said_open and not await session.call(field.frame, "saysOpen", ref=field.ref):
        # It is only slow to fade, and the key would reach the dialog.
        return
    await session.call(field.frame, "refocus", ref=field.ref)
    await actuator.press_key("Escape")
    await stays_open()
