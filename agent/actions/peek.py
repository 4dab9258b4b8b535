"""`peek`: asks whether `paginate` can go on. Only the engine uses it."""

from __future__ import annotations

from dataclasses import asdict

from unstuck.agent.actions._read import ReadAction
from unstuck.agent.locate.resolver import Match
from unstuck.agent.traits import Traits
from unstuck.agent.trouble import Trouble
from unstuck.agent.verify.wholeness import Surroundings
from unstuck.core.language.paging import Extent
from unstuck.core.trace import Symptom


class PeekAction(ReadAction):
    """Its value holds the state of the control, as "enabled", "disabled" or "absent", and what the page states."""

    traits = Traits(reads=True, operator_may_use=False, word="click")

    async def perform(self) -> Trouble | None:
        found, progress, listing = self.found, self.progress, self.progress.goal.listing
        if isinstance(found, Trouble) and found.symptom not in (Symptom.MISSING, Symptom.HIDDEN):
            return found
        element = found.element if isinstance(found, Match) else None
        around = await Surroundings.of(self.world, element)
        control = "absent" if not element else "enabled" if element.enabled else "disabled"
        if listing and listing.content == progress.view.content:
            if listing.extent.has_more:
                return Trouble(Symptom.UNMET, f"the list has not moved on from {listing.extent}")
            if not self.is_final:
                return Trouble(Symptom.BUSY, "the next page may yet come")
        # What stays the same from page to page is about another list.
        extent = Extent() if listing and listing.extent == around.extent else around.extent
        progress.note_value({"control": control, "extent": asdict(extent)})
        is_end_stated = bool(extent) and not extent.has_more
        if control == "enabled" or is_end_stated or self.is_final:
            return None
        return Trouble(Symptom.BUSY, f"{self.step.target} may yet appear")


ACTION = PeekAction
