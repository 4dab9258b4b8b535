"""Mouse input: finding an element's point through nested frames, then clicking, hovering or dragging."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Sequence
from typing import Any

from unstuck.agent.browser.session import Interrupted, Session
from unstuck.agent.trouble import Trouble
from unstuck.core.element import Element
from unstuck.core.trace import Symptom

Aim = dict[str, Any]
# Sortable lists poll the pointer, and miss an instant drag.
_DRAG_PAUSE = 0.08
_THROUGH = "(frame, point) => window[Symbol.for('unstuck')].throughFrame(frame, point)"


async def through_frames(session: Session, frame_id: int, spot: Aim) -> Aim:
    """The same point in the tab's coordinates, unless something covers a frame on the way."""
    frame = session.frame(frame_id)
    spot = {**spot, "frame": frame_id}
    while frame.parent_frame and spot["state"] == "ready":
        owner = await session.bounded(frame.frame_element())
        point = {"x": spot.get("x") or 2, "y": spot.get("y") or 2}
        frame = frame.parent_frame
        spot = {**spot, **await session.bounded(owner.evaluate(_THROUGH, point)), "frame": session.id_of(frame)}
        await owner.dispose()
        if spot.get("scrolled"):
            # Input is routed to frames by the last paint.
            await session.call(frame, "nextFrames")
    return spot


async def aim(session: Session, element: Element, kind: str, known: Aim | None = None, at: Sequence[str] = ()) -> Aim:
    if element.role == "pixels":
        x, y, width, height = element.box
        return {"state": "ready", "x": x + width / 2, "y": y + height / 2, "handlers": 1, "native": True}
    spot = known or await session.call(element.frame, "aim", ref=element.ref, verb=kind, at=at)
    return await through_frames(session, element.frame, spot)


def obstacle(spot: Aim, element: Element) -> Trouble | None:
    match spot["state"]:
        case "ready":
            return None
        case "covered":
            return Trouble(
                Symptom.COVERED,
                f"something covers {element}",
                elements=(element,),
                cover=(spot["frame"], spot["cover"]),
            )
        case "disabled":
            return Trouble(Symptom.DISABLED, f"{element} is disabled", elements=(element,))
        case "hidden":
            return Trouble(Symptom.HIDDEN, f"{element} is on the page but hidden", elements=(element,))
        case "moving":
            return Trouble(Symptom.BUSY, f"{element} is still moving into place")
    return Trouble(Symptom.MISSING, f"{element} has left the page")


async def press(session: Session, spot: Aim, count: int = 1, button: Any = None, holding: Sequence[str] = ()) -> None:
    page = session.page
    for key in holding:
        await session.bounded(page.keyboard.down(key))
    # A click that starts a navigation, or closes its tab, has still been made.
    with contextlib.suppress(Interrupted):
        await session.bounded(page.mouse.click(spot["x"], spot["y"], click_count=count, button=button))
    for key in holding:
        await session.bounded(page.keyboard.up(key))


async def move(session: Session, spot: Aim, then: str | None = None) -> None:
    mouse = session.page.mouse
    await session.bounded(mouse.move(spot["x"], spot["y"]))
    if then in ("down", "up"):
        await session.bounded(mouse.down() if then == "down" else mouse.up())


async def click(session: Session, element: Element, seconds: float = 1.5) -> bool:
    """A guarded click that is one part of a larger action. False when it could not be made."""
    if element.role == "pixels":
        await press(session, await aim(session, element, "click"))
        return True
    for _ in range(int(seconds / 0.05)):
        spot = await aim(session, element, "click")
        if spot["state"] == "ready" and await session.call(element.frame, "arm", ref=element.ref):
            await press(session, spot)
            try:
                if await session.call(element.frame, "disarm") not in ("missed", "none", "slipped"):
                    return True
            except Interrupted:
                return True
        elif spot["state"] not in ("moving", "ready"):
            return False
        await asyncio.sleep(0.05)
    return False


async def hover(session: Session, element: Element) -> bool:
    spot = await aim(session, element, "hover")
    if spot.get("x") is None:
        return False
    await session.bounded(session.page.mouse.move(spot["x"], spot["y"]))
    return True


async def drag(session: Session, start: Aim, destination: Element) -> bool:
    mouse = session.page.mouse
    await session.bounded(mouse.move(start["x"], start["y"]))
    await session.bounded(mouse.down())
    # A drag starts only after the pointer has moved a little.
    await session.bounded(mouse.move(start["x"] + 6, start["y"] + 6, steps=2))
    await asyncio.sleep(_DRAG_PAUSE)
    end = await aim(session, destination, "hover")
    arrived = end.get("x") is not None
    x, y = (end["x"], end["y"]) if arrived else (start["x"], start["y"])
    await session.bounded(mouse.move(x, y, steps=6))
    for nudge in (1, 0):
        await asyncio.sleep(_DRAG_PAUSE)
        await session.bounded(mouse.move(x + nudge, y + nudge))
    await session.bounded(mouse.up())
    return arrived
