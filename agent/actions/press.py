"""`press`: presses a key, in a target or wherever the focus is."""

from __future__ import annotations

import contextlib

from unstuck.agent.actions._base import PageAction
from unstuck.agent.actions._element import ElementAction
from unstuck.agent.browser import pointer
from unstuck.agent.browser.session import Interrupted
from unstuck.agent.traits import Traits, is_pressable
from unstuck.agent.trouble import Trouble
from unstuck.agent.verify.readiness import values_lost
from unstuck.core.element import Element


def _takes_keys(element: Element) -> bool:
    return element.is_field or is_pressable(element)


class _KeyPress(PageAction):
    traits = Traits("press", _takes_keys, triggers=True, presses_key=True, replayable=True)
    waits_for_input = True

    @property
    def submits(self) -> bool:
        return self.value.endswith("Enter")

    async def act(self) -> Trouble | None:
        # A key that starts a navigation has still been pressed.
        with contextlib.suppress(Interrupted):
            await self.actuator.press_key(self.value)
        return None


class PressAction(_KeyPress, ElementAction):
    async def perform(self) -> Trouble | None:
        return await (super().perform() if self.step.target else _PressInFocus(self.world, self.progress).perform())

    async def act(self) -> Trouble | None:
        await self.session.call(self.element.frame, "refocus", ref=self.element.ref)
        return await super().act()


class _PressInFocus(_KeyPress):
    async def prepare(self) -> Trouble | None:
        return (
            await values_lost(self.world, self.progress, submits=self.submits)
            or await self._restore_focus()
            or await self.read_confirm_page()
        )

    async def _restore_focus(self) -> Trouble | None:
        """A key goes to whatever has the focus, which after a `fill` must still be that field."""
        last, session = self.world.last, self.session
        if not (last and last.element and last.traits.fills) or self.value == "Escape":
            return None
        field = last.element
        found = await session.call(field.frame, "focusedElement")
        focused = Element.from_json(found) if found else None
        if focused and focused.ref == field.ref:
            return None
        if focused and focused.in_modal and not field.in_modal:
            return pointer.obstacle(await pointer.aim(session, field, "fill"), field)
        if not (focused and focused.is_field):
            await session.call(field.frame, "refocus", ref=field.ref)
        return None


ACTION = PressAction
