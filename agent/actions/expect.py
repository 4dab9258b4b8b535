"""`expect`: asserts that a condition holds."""

from __future__ import annotations

from unstuck.agent.actions._read import ReadAction
from unstuck.agent.traits import Traits
from unstuck.agent.trouble import Trouble
from unstuck.core.trace import Symptom


class ExpectAction(ReadAction):
    traits = Traits(reads=True, asserts=True)

    @property
    def needs_still_page(self) -> bool:
        """A text that is absent may only be late."""
        return bool(self.step.expect and self.step.expect.gone)

    async def perform(self) -> Trouble | None:
        if await self.read_condition():
            return None
        return Trouble(Symptom.UNMET, f"the page does not show {self.progress.condition}")


ACTION = ExpectAction
