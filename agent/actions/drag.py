"""`drag`: drags the target onto another."""

from __future__ import annotations

from dataclasses import replace

from unstuck.agent.actions._element import ElementAction
from unstuck.agent.actions.hover import HoverAction
from unstuck.agent.locate.resolver import resolve
from unstuck.agent.progress import Progress
from unstuck.agent.traits import Traits
from unstuck.agent.trouble import Trouble
from unstuck.core.element import Element
from unstuck.core.trace import Symptom


class DragAction(ElementAction):
    traits = Traits(triggers=True, replayable=True)
    _destination: Element

    async def check_element(self) -> Trouble | None:
        hover = replace(self.step, verb="hover", target=self.step.destination)
        goal = replace(self.progress.goal, step=hover, key="", chosen=None)
        found = await resolve(self.world, Progress.of(goal, HoverAction.traits))
        if isinstance(found, Trouble):
            return Trouble(Symptom.UNMET, found.seen)
        self._destination = found.element
        return None

    async def act(self) -> Trouble | None:
        if await self.actuator.drag(self.aim, self._destination):
            return None
        return Trouble(Symptom.NO_EFFECT, f"{self._destination} could not be reached", definite=True)


ACTION = DragAction
