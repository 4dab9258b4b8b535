"""Detects when a script's own retry loop would repeat a write in doubt, on this page or a new one."""

from __future__ import annotations

from dataclasses import dataclass

from unstuck.agent.progress import Progress
from unstuck.agent.world import World
from unstuck.core.safety.gate import acts


@dataclass(frozen=True, slots=True, eq=False)
class UnconfirmedWrite:
    """A write whose outcome is unknown, or whose expected effect never appeared."""

    progress: Progress
    values: list[str | None]

    @classmethod
    def of(cls, world: World, progress: Progress) -> UnconfirmedWrite:
        return cls(progress, [action.reading for action in world.history.unsubmitted])

    def is_repeated_by(self, world: World, progress: Progress) -> bool:
        earlier, now = self.progress, UnconfirmedWrite.of(world, progress)
        if not progress.traits.triggers or world.session.page.url != earlier.made.before.url:
            return False
        if str(progress.step) == str(earlier.step):
            return now.values in (self.values, [])
        # Enter in a form sends the same request as its button.
        by_enter = any(each.traits.presses_key and each.step.value == "Enter" for each in (progress, earlier))
        may_submit = progress.traits.presses_key or acts(progress.name)
        return by_enter and may_submit and now.values == self.values and (progress.step.value or "Enter") == "Enter"
