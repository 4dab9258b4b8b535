"""`test`: reads the condition of an `if`, an `until` or a `reach`. Only the engine uses it."""

from __future__ import annotations

from unstuck.agent.actions._read import ReadAction
from unstuck.agent.traits import Traits
from unstuck.agent.trouble import Trouble
from unstuck.agent.verify.redirects import held_at_password_form
from unstuck.core.trace import Symptom


class ConditionTest(ReadAction):
    traits = Traits(reads=True, operator_may_use=False)

    async def perform(self) -> Trouble | None:
        condition = self.progress.condition
        assert condition
        is_final = self.is_final
        # A script or a comparison answers for the moment at which it is asked.
        if await self.read_condition() or not condition.is_about_page:
            return None
        if is_final:
            return None if self.progress.near_password else held_at_password_form(self.world, self.progress.view)
        return Trouble(Symptom.BUSY, f"the page does not show {condition}")


ACTION = ConditionTest
