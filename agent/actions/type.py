"""`type`: types key by key, after what a field already holds."""

from __future__ import annotations

from dataclasses import replace

from unstuck.agent.actions.fill import FillAction
from unstuck.agent.trouble import Trouble


class TypeAction(FillAction):
    """It becomes a `fill` of the whole text, which can be read back, and retried without adding the keys twice."""

    traits = replace(FillAction.traits, fills=False)

    async def take_aim(self) -> None:
        await super().take_aim()
        # A guarded script types for itself.
        if not self.step.call:
            await self._become_fill()

    async def enter(self) -> Trouble | None:
        if not self.progress.traits.fills:
            await self._become_fill()
        return await super().enter()

    async def holds_value(self, shown: str) -> bool:
        return not self.progress.traits.fills or await super().holds_value(shown)

    async def _become_fill(self) -> None:
        element = self.element
        held = await self.session.call(element.frame, "reading", ref=element.ref) if element.role != "file" else ""
        self.progress.amend(replace(self.step, verb="fill", value=f"{held or ''}{self.value}"), FillAction.traits)
        self.progress.use_keystrokes()


ACTION = TypeAction
