"""`click`: clicks the target."""

from __future__ import annotations

from typing import ClassVar

from unstuck.agent.actions._element import ElementAction
from unstuck.agent.traits import Traits
from unstuck.agent.trouble import Trouble
from unstuck.agent.verify.clicks import quiet_click
from unstuck.core.trace import Symptom


class ClickAction(ElementAction):
    traits = Traits(triggers=True, clicks=True, replayable=True)
    waits_for_input = True
    count: ClassVar[int] = 1

    @property
    def submits(self) -> bool:
        element = self.element
        # A radio button has cleared its neighbour by the time that its click can be checked.
        is_input = element.is_toggle and element.tag == "input"
        return not (element.leads_away or is_input or element.role == "option")

    async def check_element(self) -> Trouble | None:
        """A page that is still hydrating shows buttons that do nothing yet."""
        element, progress = self.element, self.progress
        unwired = element.role in ("button", "link") and not self.aim["handlers"] and not self.aim["native"]
        if unwired and not progress.view.idle and progress.age < self.world.policy.busy_patience:
            return Trouble(Symptom.NO_EFFECT, f"{element} has no handler yet", elements=(element,))
        return None

    async def act(self) -> Trouble | None:
        await self.actuator.press_at(self.aim, self.count, self.step.button, self.step.holding)
        return None

    async def verify_without_expect(self) -> Trouble | None:
        if self.progress.wrote or not self.progress.on_same_page:
            return None
        return await quiet_click(self.world, self.progress, self.element)


ACTION = ClickAction
