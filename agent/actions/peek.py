"""`peek`: asks whether `paginate` can go on. Only the engine uses it."""

from __future__ import annotations

from unstuck.agent.actions._read import ReadAction
from unstuck.agent.locate.resolver import Match
from unstuck.agent.traits import Traits
from unstuck.agent.trouble import Trouble
from unstuck.core.trace import Symptom


class PeekAction(ReadAction):
    traits = Traits(reads=True, answers=False, word="click")

    async def perform(self) -> Trouble | None:
        found = self.found
        if isinstance(found, Trouble) and found.symptom not in (Symptom.MISSING, Symptom.HIDDEN):
            return found
        can_go_on = isinstance(found, Match) and found.element.enabled
        self.progress.note_value(can_go_on)
        return None if can_go_on or self.is_final else Trouble(Symptom.BUSY, f"{self.step.target} may yet appear")


ACTION = PeekAction
