"""A tactic's input and result, and the gated operations that tactics share: clicking and retrying."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from unstuck.agent import permits
from unstuck.agent.browser.actuator import Actuator
from unstuck.agent.progress import Progress
from unstuck.agent.scene import Scene
from unstuck.agent.verify.writes import awaits_confirm, what_was_sent
from unstuck.agent.world import World
from unstuck.core.element import Element
from unstuck.core.ports import Fact
from unstuck.core.safety.gate import Proposal, Purpose
from unstuck.core.safety.replies import Outcome
from unstuck.core.safety.write_states import WriteEvent
from unstuck.core.task import Step, Target


@dataclass(frozen=True, slots=True)
class Advice:
    # The parameters of the case being reused, adapted to the current row.
    params: Mapping[str, Any] = field(default_factory=dict)
    # How often this step has tried the strategy before, and the strategies that it has tried.
    uses: int = 0
    tried: frozenset[str] = frozenset()
    persistence: float | None = None
    seconds_left: float = 0.0

    def names(self, key: str) -> list[str]:
        value = self.params.get(key)
        return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []


@dataclass(frozen=True, slots=True)
class Remedy:
    detail: str
    # Stored with the case, for reuse when the fault recurs.
    params: Mapping[str, Any] = field(default_factory=dict)
    # False when the tactic already knows that it did not help.
    hopeful: bool = True
    # Beliefs that no longer hold, and that the planner must make true again.
    gives_up: tuple[Fact, ...] = ()
    # Seconds for which the step is then retried, and seconds of waiting that the site imposed, added to the deadline.
    patience: float = 0.0
    demanded: float = 0.0
    # The step succeeded, by evidence that only the tactic could read.
    meets_goal: bool = False
    # Run when the remedy turns out not to have helped.
    undo: Callable[[], Awaitable[None]] | None = None
    # The fix to the task that would make this remedy unnecessary: steps before this one, or another target.
    lead_in: tuple[Step, ...] = ()
    new_target: Target | None = None
    # The cause, as a model diagnosed it.
    cause: str = ""


# Returns None when it does not apply, and has then changed nothing.
Tactic = Callable[[Scene, Advice], Awaitable[Remedy | None]]


def steps_on(verb: str, names: Iterable[str], *, optional: bool = False) -> tuple[Step, ...]:
    return tuple(Step(verb, Target(text=name), optional=optional) for name in names if name)


def allows(
    scene: Scene, purpose: Purpose, element: Element, context: str = "", *, goal: str = "", report: bool = False
) -> bool:
    """Asks the gate. With `report`, its objection is listed among the reasons why recovery held back."""
    objection = scene.world.gate.check(Proposal(purpose, element, context=context, goal=goal))
    if objection and report:
        scene.progress.withhold(objection)
    return objection is None


def actuator_for(scene: Scene, *, consent: bool = False) -> Actuator:
    """For an action that no step asked for. It can send no write, then or later."""
    return Actuator(scene.world.session, permits.for_recovery(scene.world, scene.progress, consent=consent))


@contextlib.asynccontextmanager
async def cautiously(
    scene: Scene, what: object, *, consent: bool = False, timers: int = 1500
) -> AsyncIterator[Actuator]:
    """Afterwards the page is left to settle, and what the firewall held is reported."""
    world, progress, actuator = scene.world, scene.progress, actuator_for(scene, consent=consent)
    tabs = list(world.session.tabs)
    yield actuator
    await world.settled(world.policy.busy_patience, timers=timers)
    if not (held := actuator.permit.held):
        return
    for tab in [each for each in world.session.tabs if each not in tabs]:
        await tab.close()
    progress.withhold(f"{what} would have sent {held[0]}, which is for a person to decide")
    if progress.dispatch and not progress.wrote:
        progress.note_held_later(str(held[0]))


async def cautious_click(scene: Scene, element: Element) -> bool:
    """False when the click could not be made, or tried to send more than a beacon."""
    await scene.world.session.call(element.frame, "start")
    async with cautiously(scene, element) as actuator:
        clicked = await actuator.click(element)
    return clicked and all(each.resource == "ping" for each in actuator.permit.held)


def authorize_retry(world: World, progress: Progress) -> bool:
    """Lets the step's action be repeated, if the gate finds that it cannot have taken effect."""
    if not progress.dispatch:
        return True
    sent = what_was_sent(world, progress)
    objection = world.gate.check_repeat(sent)
    if sent.outcome is not Outcome.NONE and sum(each.wrote for each in progress.earlier) >= world.policy.resends:
        objection = objection or f"it has been sent {len(progress.earlier) + 1} times"
    if awaits_confirm(progress) and not progress.made.released:
        objection = objection or "its `confirm` has not been read"
    if progress.wrote and not progress.step.resend and not progress.made.released:
        objection = "the step has `resend: false`"
    if objection:
        progress.withhold(f"the action is not repeated, because {objection}")
        return False
    progress.note_retry()
    is_refused = sent.outcome is Outcome.RETRYABLE and not sent.disproved
    world.cancel_dispatch(progress, WriteEvent.REFUSE if is_refused else WriteEvent.DISPROVE)
    return True
