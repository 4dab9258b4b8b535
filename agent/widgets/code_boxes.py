"""A code that is split over boxes of one character each."""

from __future__ import annotations

import re

from unstuck.agent.browser.actuator import Actuator
from unstuck.agent.trouble import Trouble
from unstuck.agent.widgets.popups import refused
from unstuck.core.element import Element


async def fill(actuator: Actuator, field: Element, value: str) -> Trouble | None:
    code = re.sub(r"[\s-]", "", value)
    boxes = await actuator.session.call(field.frame, "boxesOf", ref=field.ref)
    if len(code) != len(boxes):
        return refused(field, f"has {len(boxes)} boxes, and the value has {len(code)} characters", definite=True)
    for box, character in zip(boxes, code, strict=True):
        await actuator.focus(Element(box, field.frame))
        await actuator.type_keys(character)
        # Many widgets move the focus on a moment later.
        await actuator.session.call(field.frame, "nextFrames")
    return None
