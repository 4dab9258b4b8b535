"""The stages that every verb goes through. A verb's own file overrides the ones in which it differs."""

from __future__ import annotations

from typing import Any, ClassVar

from unstuck.agent.actions._dispatch import begin, start_options
from unstuck.agent.browser.actuator import Actuator
from unstuck.agent.browser.pointer import Aim
from unstuck.agent.locate.resolver import Match, resolve
from unstuck.agent.progress import Progress
from unstuck.agent.traits import Traits
from unstuck.agent.trouble import Trouble
from unstuck.agent.verify import conditions, effects, page_errors, readiness
from unstuck.agent.verify.expectation import check_expectation
from unstuck.agent.verify.pending import pending_work
from unstuck.agent.verify.searches import opened_another
from unstuck.agent.world import World
from unstuck.core.task import Step
from unstuck.core.trace import Symptom


class PageAction:
    """One try at a step. Each stage returns what is in the way, or None to go on."""

    traits: ClassVar[Traits] = Traits()
    # It may submit or leave a form, so the page must have stored what was typed.
    waits_for_input: ClassVar[bool] = False
    works_on_error_page: ClassVar[bool] = False

    def __init__(self, world: World, progress: Progress) -> None:
        self.world, self.progress, self.session = world, progress, world.session
        # After `resolve`: the target's match, why there is none, or None for a step without a target.
        self.found: Match | Trouble | None = None

    @property
    def step(self) -> Step:
        return self.progress.step

    @property
    def value(self) -> str:
        return self.step.value or ""

    @property
    def actuator(self) -> Actuator:
        """There is one only once the action has been dispatched, and so has a permit."""
        return Actuator(self.session, self.progress.made.permit)

    @property
    def submits(self) -> bool:
        """Whether it may submit a form, whose fields must then hold what was entered."""
        return False

    @property
    def needs_still_page(self) -> bool:
        """Whether a pending change could make it take the wrong thing, as it could a target chosen by position."""
        return bool(self.step.target and (self.step.target.nth or self.step.positional))

    @property
    def _acts_at_once(self) -> bool:
        """Whether nothing but a fault comes between finding the target and acting on it."""
        step, traits = self.step, self.traits
        return (traits.fills or traits.selects) and not (
            self.needs_still_page or self.waits_for_input or step.call or step.confirm
        )

    async def resolve(self) -> Trouble | None:
        """Looks at the page and finds the target."""
        world, progress = self.world, self.progress
        if self.step.target:
            self.found = await resolve(world, progress, self.start_ahead() if self._acts_at_once else None)
        else:
            progress.note_view(await world.look(progress.condition))
        if trouble := self.check_page():
            return trouble
        if self.needs_still_page and (trouble := readiness.about_to_change(world, progress)):
            return trouble
        return readiness.input_not_stored(world, progress) if self.waits_for_input else None

    def check_page(self) -> Trouble | None:
        found = isinstance(self.found, Match)
        minds_errors = not self.works_on_error_page and (not found or self.traits.reads)
        return readiness.wrong_page(self.world, self.progress, found=found, minds_errors=minds_errors)

    async def perform(self) -> Trouble | None:
        """On return without trouble, either the progress has a dispatch to verify, or the step is done."""
        if isinstance(self.found, Trouble):
            return await readiness.values_lost(self.world, self.progress) or await self._why_not_found(self.found)
        if self.found:
            self.progress.note_element(self.found.element)
        return await self.prepare() or await self.dispatch()

    async def _why_not_found(self, trouble: Trouble) -> Trouble:
        """A form that has been refused may rename its button, and no other is to be looked for then."""
        is_missing = trouble.symptom is Symptom.MISSING
        refusal = is_missing and await page_errors.earlier_refusal(self.world, self.progress)
        return refusal.as_trouble() if refusal else trouble

    async def prepare(self) -> Trouble | None:
        """The last checks. Nothing has been done to the page yet."""
        return None

    async def dispatch(self) -> Trouble | None:
        if trouble := await begin(self.world, self.progress, submits=self.submits):
            return trouble
        return await (self.step.call.make(self.world, None) if self.step.call else self.act())

    def start_ahead(self) -> dict[str, Any] | None:
        """Lets the call that finds the target also start to watch the action, on a page of one frame."""
        if self.progress.trouble or len(self.session.frames()) > 1:
            return None
        return start_options(self.world, self.progress, submits=not self.traits.sets_value)

    async def announce(self, aim: Aim) -> Trouble | None:
        """Enters an action that a script is about to make itself."""
        return await begin(self.world, self.progress, submits=self.submits, aim=aim)

    async def act(self) -> Trouble | None:
        """The input itself. The ledger has the action by now."""
        return None

    async def verify(self) -> Trouble | None:
        """Runs once the page has settled and shows no plain failure."""
        world, progress = self.world, self.progress
        if trouble := await opened_another(world, progress):
            return trouble
        if self.step.expect:
            return await check_expectation(world, progress, self.step.expect)
        if trouble := pending_work(world, progress):
            return trouble
        # A model sees for itself what the page made of its proposal.
        if progress.goal.is_proposed and not progress.wrote:
            return None
        return await effects.objection(world, progress) or await self.verify_without_expect()

    async def verify_without_expect(self) -> Trouble | None:
        return None

    async def read_confirm_page(self) -> Trouble | None:
        """Counts the `confirm` text before the write. The page must then be looked at again."""
        confirm = self.step.confirm
        if not confirm or self.progress.confirm_before:
            return None
        self.world.gate.admit(confirm.at)
        # A page that cannot be read now can prove nothing later.
        self.progress.note_confirm_before(*await conditions.read_confirmation(self.world, confirm) or (-1, ""))
        return Trouble(Symptom.BUSY, "reading the place that confirms the write")
