"""A script's own loop of retries would make a write in doubt again, on this page or a new one."""

from __future__ import annotations

from dataclasses import dataclass

from unstuck.agent.progress import Progress
from unstuck.agent.world import World
from unstuck.core.safety.gate import acts


@dataclass(frozen=True, slots=True, eq=False)
class UnconfirmedWrite:
    """A write whose outcome is unknown, or whose effect the script waited for in vain."""

    progress: Progress
    values: list[str | None]

    @classmethod
    def of(cls, world: World, progress: Progress) -> UnconfirmedWrite:
        return cls(progress, [action.reading for action in world.history.unsubmitted])

    def is_repeated_by(self, world: World, progress: Progress) -> bool:
        earlier, now = self.progress, UnconfirmedWrite.of(world, progress)
        assert earlier.dispatch
        if not progress.traits.triggers or world.session.page.url != earlier.dispatch.before.url:
            return False
        if str(progress.step) == str(earlier.step):
            return now.values in (self.values, [])
        # Enter in a form and its button send the same.
        by_enter = any(each.traits.presses_key and each.step.value == "Enter" for each in (progress, earlier))
        is_deed = progress.traits.presses_key or acts(progress.name)
        return by_enter and is_deed and now.values == self.values and (progress.step.value or "Enter") == "Enter"
