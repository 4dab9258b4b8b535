"""Forwards an operator's clicks and keys from the live view to the page, and records them as steps where it can."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass

from unstuck.agent.browser.actuator import Actuator
from unstuck.agent.browser.session import Interrupted
from unstuck.agent.locate.naming import name_of
from unstuck.agent.verbs import traits_of
from unstuck.agent.world import World
from unstuck.core.element import Element
from unstuck.core.language import lexicon
from unstuck.core.ports import Gesture
from unstuck.core.task import Step, Target

_KEYS_THAT_ACT = ("Enter", "Escape")


@dataclass(frozen=True, slots=True)
class ManualAction:
    # None for what no step could repeat, such as a click on a picture.
    step: Step | None
    element: Element | None = None


class GestureReader:
    def __init__(self, world: World) -> None:
        self._world, self._session = world, world.session
        self._field: Element | None = None
        self._value = ""

    async def make(self, gesture: Gesture, actuator: Actuator) -> list[ManualAction]:
        spot = {"x": gesture.x, "y": gesture.y}
        if gesture.kind == "scroll":
            await actuator.wheel(spot, gesture.by)
            return []
        if gesture.kind == "click":
            manual_actions = await self.finish_typing()
            clicked = await self._about_to_click(gesture)
            await actuator.press_at(spot)
            return manual_actions + clicked
        return await self._use_keyboard(gesture, actuator)

    async def _use_keyboard(self, gesture: Gesture, actuator: Actuator) -> list[ManualAction]:
        focused = await self._focused()
        leaves = gesture.kind == "key" and gesture.text in (*_KEYS_THAT_ACT, "Tab", "Shift+Tab")
        moved = focused and self._field and focused.ref != self._field.ref
        manual_actions = await self.finish_typing() if leaves or moved else []
        with contextlib.suppress(Interrupted):
            await (actuator.type_keys(gesture.text) if gesture.kind == "type" else actuator.press_key(gesture.text))
        return manual_actions + await self._record_keys(gesture, focused, leaves_field=leaves)

    async def _record_keys(
        self, gesture: Gesture, focused: Element | None, *, leaves_field: bool
    ) -> list[ManualAction]:
        """Typing in a field becomes a step only in `finish_typing`."""
        if focused and focused.is_field and not leaves_field:
            with contextlib.suppress(Interrupted):
                reading = await self._session.call(focused.frame, "reading", ref=focused.ref)
                self._field, self._value = focused, reading or self._value
            return []
        if gesture.text in ("Enter", " ") and focused and not focused.is_field:
            return [await self._as_manual(focused)]
        if gesture.kind == "key" and gesture.text in _KEYS_THAT_ACT:
            return [ManualAction(Step("press", value=gesture.text))]
        return [] if leaves_field else [ManualAction(None)]

    async def finish_typing(self) -> list[ManualAction]:
        field, value, self._field, self._value = self._field, self._value, None, ""
        if not field:
            return []
        if field.type == "password":
            self._world.redactor.add(value)
            return [ManualAction(None, field)]
        target = Target(text=field.name, within=field.record or None)
        return [
            ManualAction(
                Step("select" if field.tag == "select" else "fill", target, value) if field.name else None, field
            )
        ]

    async def _focused(self) -> Element | None:
        found = await self._session.call_all("focusedElement")
        return next((Element.from_json({**each, "frame": frame}) for frame, each in reversed(found) if each), None)

    async def _about_to_click(self, gesture: Gesture) -> list[ManualAction]:
        frame, x, y = self._session.page.main_frame, gesture.x, gesture.y
        for child in self._session.frames()[1:]:
            box = await self._session.bounded((await self._session.bounded(child.frame_element())).bounding_box())
            inside = box and 0 <= gesture.x - box["x"] < box["width"] and 0 <= gesture.y - box["y"] < box["height"]
            if (
                box
                and inside
                and (await self._session.call(frame, "whatIsAt", x=x, y=y) or {}).get("tag") in ("iframe", "frame")
            ):
                frame, x, y = child, gesture.x - box["x"], gesture.y - box["y"]
        found = await self._session.call(frame, "controlAt", x=x, y=y)
        if not found:
            return []
        element = Element.from_json({**found, "frame": self._session.id_of(frame)})
        if element.tag == "select":
            self._field = element
        return [] if element.is_field or not element.enabled else [await self._as_manual(element)]

    async def _as_manual(self, element: Element) -> ManualAction:
        """The step for a click on the element, with the shortest target that matches nothing else."""
        verb = (
            "click" if not element.is_toggle else "uncheck" if element.checked and element.role != "radio" else "check"
        )
        if not element.name or not self._world.is_ours(element.frame) or lexicon.says(element.name, "challenge"):
            return ManualAction(None, element)
        target = await name_of(self._world, element, traits_of(verb).finds)
        return ManualAction(Step(verb, target) if target else None, element)
