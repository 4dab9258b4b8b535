"""Where to point at an element, through any depth of frames, and what is in the way."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from unstuck.agent.browser.session import Session
from unstuck.agent.trouble import Trouble
from unstuck.core.element import Element
from unstuck.core.trace import Symptom

Aim = dict[str, Any]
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
            said = spot.get("because", "")
            seen = f"{element} is disabled" + (said and f', and the page says "{said}"')
            return Trouble(Symptom.DISABLED, seen, elements=(element,), quote=said)
        case "hidden":
            return Trouble(Symptom.HIDDEN, f"{element} is on the page but hidden", elements=(element,))
        case "moving":
            return Trouble(Symptom.BUSY, f"{element} is still moving into place")
    return Trouble(Symptom.MISSING, f"{element} has left the page")
