"""Forwards an operator's clicks and keys from the live view to the page, and records them as steps where it can."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass

from unstuck.agent.browser.actuator import Actuator
from unstuck.agent.browser.session import Interrupted
from unstuck.agent.locate.catalog import verb_for
from unstuck.agent.locate.naming import Namer, name_of
from unstuck.agent.permits import is_acting_link
from unstuck.agent.verbs import traits_of
from unstuck.agent.world import World
from unstuck.core.element import Element
from unstuck.core.language import lexicon
from unstuck.core.ports import Gesture
from unstuck.core.safety.outgoing import Outgoing
from unstuck.core.task import Step, Target

_KEYS_THAT_ACT = ("Enter", "Escape")


@dataclass(frozen=True, slots=True)
class ManualAction:
    # None for what no step could repeat, such as a click on a picture.
    step: Step | None
    element: Element | None = None


@dataclass(slots=True)
class _Typing:
    field: Element
    target: Target | None
    value: str = ""
    # For a code in boxes of one character each, their refs.
    boxes: tuple[int, ...] = ()

    def is_in(self, field: Element) -> bool:
        return field.ref in (self.field.ref, *self.boxes)


class GestureReader:
    def __init__(self, world: World) -> None:
        self._world, self._session = world, world.session
        self._typing: _Typing | None = None
        # The browser draws a `<select>`'s options outside the page, so the viewer has to show them.
        self.open_list: Element | None = None
        self._has_typed_password = False

    @property
    def is_at_password(self) -> bool:
        return self._has_typed_password or bool(self._typing and self._typing.field.type == "password")

    @property
    def typed_so_far(self) -> Step | None:
        return Step("fill", Target(self._typing.field.name), self._typing.value) if self._typing else None

    async def make(self, gesture: Gesture, actuator: Actuator) -> list[ManualAction]:
        spot, chosen_from, self.open_list = {"x": gesture.x, "y": gesture.y}, self.open_list, None
        match gesture.kind:
            case "scroll":
                await actuator.wheel(spot, gesture.by)
                return []
            case "choose":
                return await self._choose(chosen_from, gesture.text, actuator) if chosen_from else []
            case "type" | "key" | "paste":
                return await self._use_keyboard(gesture, actuator)
            case "tab":
                return [*self.finish_typing(), *self._switch_tab(int(gesture.by))]
            case "drag":
                return [*self.finish_typing(), await self._drag(gesture, actuator)]
        return await self._click(gesture, actuator)

    async def _click(self, gesture: Gesture, actuator: Actuator) -> list[ManualAction]:
        element = await self._control_at(gesture.x, gesture.y)
        made = [] if element and self._typing and self._typing.is_in(element) else self.finish_typing()
        if element and element.tag == "select" and element.enabled:
            self.open_list = element
            await actuator.focus(element)
            return made
        if element and element.enabled and not element.is_field:
            made.append(await self._as_manual(element))
        if element and self._session.firewall.dry_run and is_acting_link(self._world, element):
            self._session.firewall.note_held(actuator.permit, Outgoing("GET", element.href))
            return made
        await actuator.press_at({"x": gesture.x, "y": gesture.y})
        return made

    async def _choose(self, field: Element, option: str, actuator: Actuator) -> list[ManualAction]:
        target = await self._target_of(field, "select")
        await actuator.choose(field, option, None, remove=False)
        return [ManualAction(Step("select", target, option) if target else None, field)]

    def _switch_tab(self, number: int) -> list[ManualAction]:
        if not 0 < number <= len(self._session.tabs_by_age):
            return []
        self._session.switch_to(self._session.tabs_by_age[number - 1])
        return [ManualAction(Step("tab", value=str(number)))]

    async def _drag(self, gesture: Gesture, actuator: Actuator) -> ManualAction:
        """Where it ends on the page is more than a step could say."""
        await actuator.drag_between({"x": gesture.x, "y": gesture.y}, {"x": gesture.to_x, "y": gesture.to_y})
        return ManualAction(None)

    async def _use_keyboard(self, gesture: Gesture, actuator: Actuator) -> list[ManualAction]:
        focused = await self._focused()
        leaves = gesture.kind == "key" and gesture.text in (*_KEYS_THAT_ACT, "Tab", "Shift+Tab")
        has_moved = focused and self._typing and not self._typing.is_in(focused)
        is_in_code = self._typing and self._typing.boxes and gesture.text not in _KEYS_THAT_ACT
        made = self.finish_typing() if (leaves and not is_in_code) or has_moved else []
        is_entry = bool(focused and focused.is_field and not leaves)
        if focused and is_entry and not self._typing:
            await self._start_typing(focused)
        presses = focused and not focused.is_field and gesture.text in ("Enter", " ") and await self._as_manual(focused)
        with contextlib.suppress(Interrupted):
            await self._send_keys(gesture, actuator)
        if is_entry:
            await self._read_typing()
            return made
        if presses:
            return [*made, presses]
        if gesture.kind == "key" and gesture.text in _KEYS_THAT_ACT:
            return [*made, ManualAction(Step("press", value=gesture.text))]
        return made if leaves else [*made, ManualAction(None)]

    async def _send_keys(self, gesture: Gesture, actuator: Actuator) -> None:
        """A pasted line break must not press Enter. Boxes move the focus on only for keys."""
        if gesture.kind == "key":
            await actuator.press_key(gesture.text)
        elif self._typing and self._typing.boxes:
            await actuator.type_keys("".join(gesture.text.split()), delay_ms=20)
        else:
            await (actuator.insert_text if gesture.kind == "paste" else actuator.type_keys)(gesture.text)

    async def _start_typing(self, field: Element) -> None:
        boxes = tuple(await self._session.call(field.frame, "boxesOf", ref=field.ref))
        self._typing = _Typing(field, await self._target_of(field, verb_for(field)), boxes=boxes)
        self._world.has_typed_code |= bool(boxes)

    async def _read_typing(self) -> None:
        """Now, since the last key may take the page away."""
        typing = self._typing
        assert typing
        with contextlib.suppress(Interrupted):
            refs = typing.boxes or (typing.field.ref,)
            parts = [await self._session.call(typing.field.frame, "reading", ref=ref) for ref in refs]
            typing.value = typing.value if None in parts else "".join(parts)

    def finish_typing(self) -> list[ManualAction]:
        """Typing in a field becomes a step only here."""
        typing, self._typing = self._typing, None
        if not typing:
            return []
        field, value = typing.field, typing.value
        self._has_typed_password = field.type == "password"
        if field.type == "password":
            self._world.redactor.add(value)
        if typing.boxes:
            self._world.redactor.add_code(value)
        verb = "select" if field.tag == "select" else "fill"
        return [ManualAction(Step(verb, typing.target, value) if typing.target and not typing.boxes else None, field)]

    async def _focused(self) -> Element | None:
        found = await self._session.call_all("focusedElement")
        return next((Element.from_json({**each, "frame": frame}) for frame, each in reversed(found) if each), None)

    async def _control_at(self, left: float, top: float) -> Element | None:
        session, frame, x, y = self._session, self._session.page.main_frame, left, top
        for child in session.frames()[1:]:
            box = await session.bounded((await session.bounded(child.frame_element())).bounding_box())
            if not (box and 0 <= left - box["x"] < box["width"] and 0 <= top - box["y"] < box["height"]):
                continue
            if (await session.call(frame, "whatIsAt", x=x, y=y) or {}).get("tag") in ("iframe", "frame"):
                frame, x, y = child, left - box["x"], top - box["y"]
        found = await session.call(frame, "controlAt", x=x, y=y)
        return Element.from_json({**found, "frame": session.id_of(frame)}) if found else None

    async def _as_manual(self, element: Element) -> ManualAction:
        if not self._world.is_ours(element.frame) or lexicon.says(element.name, "challenge"):
            return ManualAction(None, element)
        target = await self._target_of(element, verb := verb_for(element))
        return ManualAction(Step(verb, target) if target else None, element)

    async def _target_of(self, element: Element, verb: str) -> Target | None:
        """With its row if it has one, since there may be more rows next time."""
        kind = traits_of(verb).finds
        return await name_of(self._world, element, kind) or await Namer(self._world).shortest(element, kind)
