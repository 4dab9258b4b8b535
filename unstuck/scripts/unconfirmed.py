"""Detects when a script's own retry loop would repeat a write in doubt, on this page or a new one."""

from __future__ import annotations

from dataclasses import dataclass

from unstuck.agent.permits import entered_values
from unstuck.agent.progress import Progress
from unstuck.agent.world import World
from unstuck.core.safety.gate import acts
from unstuck.core.safety.outgoing import Outgoing
from unstuck.core.safety.replies import Outcome, judge


@dataclass(frozen=True, slots=True, eq=False)
class UnconfirmedWrite:
    """A write whose outcome is unknown, or whose expected effect never appeared."""

    progress: Progress
    requests: list[Outgoing]

    @classmethod
    def of(cls, world: World, progress: Progress) -> UnconfirmedWrite:
        writes = (each for each in world.session.network.since(progress.made.mark) if each.kind == "write")
        return cls(progress, [each.request for each in writes if judge(each).outcome is not Outcome.RETRYABLE])

    def is_repeated_by(self, world: World, progress: Progress) -> bool:
        earlier, values = self.progress, list(entered_values(world, progress).values())
        sent = list(earlier.made.permit.step.values.values())
        if not progress.traits.triggers or world.session.page.url != earlier.made.before.url:
            return False
        if str(progress.step) == str(earlier.step):
            return values in (sent, [])
        # Enter in a form sends the same request as its button.
        by_enter = any(each.traits.presses_key and each.step.value == "Enter" for each in (progress, earlier))
        may_submit = progress.traits.presses_key or acts(progress.name)
        return by_enter and may_submit and values == sent and (progress.step.value or "Enter") == "Enter"

    def is_resent_as(self, request: Outgoing, world: World, latest: Progress | None) -> bool:
        """`latest` is the script's last action. One that is in no record, as "Try again" is, names no other."""
        earlier, record = self.progress.made, latest.element.record if latest and latest.element else ""
        is_same_page = world.session.page.url == earlier.before.url
        is_same_record = is_same_page and record in ("", earlier.element.record if earlier.element else "")
        entered = set(world.session.network.values) ^ set(earlier.permit.step.values.values())
        return any(request.may_repeat(each, entered, is_same_record=is_same_record) for each in self.requests)
