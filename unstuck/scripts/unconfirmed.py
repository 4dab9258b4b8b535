"""A script's own loop of retries would make a write in doubt again, on this page or a new one."""

from __future__ import annotations

from dataclasses import dataclass

from unstuck.agent.goal import TRIGGERS, Goal
from unstuck.agent.world import World
from unstuck.core.safety.gate import acts


@dataclass(frozen=True, slots=True, eq=False)
class UnconfirmedWrite:
    """A write whose fate is unknown, or whose effect the script waited for in vain."""

    goal: Goal
    values: list[str | None]

    @classmethod
    def of(cls, world: World, goal: Goal) -> UnconfirmedWrite:
        return cls(goal, [move.reading for move in world.history.unsubmitted])

    def is_repeated_by(self, world: World, goal: Goal) -> bool:
        earlier, now = self.goal, UnconfirmedWrite.of(world, goal)
        assert earlier.dispatch
        if goal.step.verb not in TRIGGERS or world.session.page.url != earlier.dispatch.before.url:
            return False
        if str(goal.step) == str(earlier.step):
            return now.values in (self.values, [])
        # Enter in a form and its button send the same.
        by_enter = any(each.step.verb == "press" and each.step.value == "Enter" for each in (goal, earlier))
        is_deed = goal.step.verb == "press" or acts(goal.name)
        return by_enter and is_deed and now.values == self.values and (goal.step.value or "Enter") == "Enter"
