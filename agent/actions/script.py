"""`script`: runs the task's own JavaScript in the page."""

from __future__ import annotations

from unstuck.agent.actions._base import PageAction
from unstuck.agent.traits import Traits
from unstuck.agent.trouble import Trouble
from unstuck.agent.verify import inspection
from unstuck.core.trace import Symptom


class ScriptAction(PageAction):
    traits = Traits(triggers=True, replayable=True, operator_may_use=False)

    async def prepare(self) -> Trouble | None:
        return (
            None if await self.session.frame_at(self.step.frame) else Trouble(Symptom.MISSING, "its frame is not there")
        )

    async def act(self) -> Trouble | None:
        seconds = self.step.timeout or self.world.policy.step_timeout
        try:
            self.progress.note_value(await inspection.run(self.world, self.value, seconds))
        except inspection.ScriptFailed as failure:
            self.progress.note_script_error(str(failure))
        return None


ACTION = ScriptAction
