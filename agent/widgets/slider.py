"""A scripted slider, moved by the keys that ARIA gives it."""

from __future__ import annotations

from unstuck.agent.browser.actuator import Actuator
from unstuck.agent.trouble import Trouble
from unstuck.agent.widgets.popups import refused, watch
from unstuck.core.element import Element

_MOST_KEYS = 2000
# Up and down, the long stride first.
_STRIDES = (("PageUp", "PageDown"), ("ArrowRight", "ArrowLeft"))


async def fill(actuator: Actuator, field: Element, value: str) -> Trouble | None:
    try:
        wanted = float(value)
    except ValueError:
        return refused(field, "is a slider, and takes a number", definite=True)
    await actuator.session.call(field.frame, "refocus", ref=field.ref)
    shown = await actuator.session.call(field.frame, "reading", ref=field.ref)
    for up, down in _STRIDES:
        for _ in range(_MOST_KEYS):
            if not shown or float(shown) == wanted:
                return None
            before = shown
            await actuator.press_key(up if float(before) < wanted else down)
            shown = await watch(actuator, field, "reading", before.__ne__, ref=field.ref)
            # It is stuck, has passed the value, or would pass it by more than it now lacks.
            if not shown or abs(wanted - float(shown)) * 2 < abs(float(shown) - float(before)):
                break
            if (wanted - float(shown)) * (wanted - float(before)) < 0 or shown == before:
                break
    return None
