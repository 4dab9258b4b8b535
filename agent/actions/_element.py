"""The base of verbs that work one element, which must be visible, enabled, still and uncovered."""

from __future__ import annotations

from unstuck.agent.actions._base import PageAction
from unstuck.agent.actions._dispatch import begin
from unstuck.agent.browser import pointer
from unstuck.agent.browser.pointer import Aim
from unstuck.agent.locate.resolver import Match
from unstuck.agent.trouble import Trouble
from unstuck.agent.verify.readiness import (
    another_record,
    another_subject,
    done_already,
    outside_its_dialog,
    values_lost,
)
from unstuck.agent.verify.searches import acts_on_another
from unstuck.agent.verify.wholeness import record_not_loaded
from unstuck.core.element import Element


class ElementAction(PageAction):
    # Set by `prepare`.
    aim: Aim

    @property
    def element(self) -> Element:
        assert self.progress.element
        return self.progress.element

    @property
    def is_guarded(self) -> bool:
        """Whether the page can make sure that the click lands on the element."""
        aims_itself = self.step.button or (self.step.call and self.step.call.aims_itself)
        return (self.traits.clicks or self.traits.toggles) and self.element.role != "pixels" and not aims_itself

    async def prepare(self) -> Trouble | None:
        await self.take_aim()
        return await self.check_actionable()

    async def take_aim(self) -> None:
        assert isinstance(self.found, Match)
        known = None if self.step.at else self.found.aim
        self.aim = await pointer.aim(self.session, self.element, self.traits.finds, known, at=self.step.at)
        if self.aim["state"] == "gone":
            self.progress.use_substitute(None)

    async def check_actionable(self) -> Trouble | None:
        return (
            await values_lost(self.world, self.progress, submits=self.submits)
            or (record_not_loaded(self.world, self.progress) if self.submits else None)
            or pointer.obstacle(self.aim, self.element)
            or await self.check_element()
            or another_subject(self.progress, self.element)
            or outside_its_dialog(self.progress, self.element)
            or another_record(self.progress, self.element)
            or done_already(self.world, self.progress, self.element)
            or await acts_on_another(self.world, self.progress, self.element)
            or await self.read_confirm_page()
        )

    async def check_element(self) -> Trouble | None:
        """What this verb needs beyond an element that can be reached."""
        return None

    async def dispatch(self) -> Trouble | None:
        world, progress, call = self.world, self.progress, self.step.call
        if by_script := call and call.can_make(progress, self.element, self.aim):
            call.ask_for_handle(world, self.element)
        if trouble := await begin(world, progress, submits=self.submits, guarded=self.is_guarded, aim=self.aim):
            return trouble
        if not by_script:
            return await self.act()
        if trouble := await call.make(world, self.element):
            world.cancel_dispatch(progress)
        return trouble
