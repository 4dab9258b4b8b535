"""The base of verbs that only read. They dispatch nothing, and leave their answer in `progress.value`."""

from __future__ import annotations

from unstuck.agent.actions._base import PageAction
from unstuck.agent.trouble import Trouble
from unstuck.agent.verify import conditions


class ReadAction(PageAction):
    @property
    def needs_still_page(self) -> bool:
        return True

    @property
    def is_final(self) -> bool:
        """Whether "not there" can be believed: the page is at rest, or the time for a healthy wait is over."""
        view, patience = self.progress.view, self.world.policy.patience
        waited = self.progress.age > min(self.step.timeout or patience, patience) * 0.8
        if view.computing and self.progress.age < self.world.policy.busy_patience:
            return False
        return view.idle or (not view.busy and (waited or (self.progress.goal.in_loop and not view.timers)))

    async def perform(self) -> Trouble | None:
        raise NotImplementedError

    async def read_condition(self) -> bool:
        progress = self.progress
        assert progress.condition
        progress.note_value(holds := await conditions.holds(self.world, progress.condition, progress.view))
        return holds
