"""A tactic's input and result, and the gated operations that tactics share: clicking and retrying."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from unstuck.agent.browser import pointer
from unstuck.agent.progress import Progress
from unstuck.agent.scene import Scene
from unstuck.agent.verify.writes import what_was_sent
from unstuck.agent.world import World
from unstuck.core.element import Element
from unstuck.core.ports import Fact
from unstuck.core.safety.gate import Proposal, Purpose
from unstuck.core.safety.replies import Outcome
from unstuck.core.task import Step, Target

_NOTES_DISMISSAL = re.compile(r"dismiss|acknowledge|/ack\b|seen|snooze|/close$|/hide", re.IGNORECASE)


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


async def cautious_click(scene: Scene, element: Element, *, may_note_dismissal: bool = False) -> bool:
    """A click that no step asked for. Any write or risky page load that it starts is blocked."""
    world = scene.world

    def forbids(method: str, url: str) -> bool:
        if method == "GET":
            return world.gate.check_visit(url) is not None
        return not (may_note_dismissal and _NOTES_DISMISSAL.search(urlsplit(url).path))

    tabs = list(world.session.tabs)
    await world.session.call(element.frame, "start")
    async with world.session.network.holding(forbids) as held:
        clicked = await pointer.click(world.session, element)
        await world.settled(world.policy.busy_patience, timers=1500)
    for tab in [each for each in world.session.tabs if each not in tabs] if held else ():
        await tab.close()
    if held:
        scene.progress.withhold(f"{element} would have sent {held[0]}, which is for a person to decide")
    return clicked and not held


def authorize_retry(world: World, progress: Progress) -> bool:
    """Lets the step's action be repeated, if the gate finds that it cannot have taken effect."""
    if not progress.dispatch:
        return True
    sent = what_was_sent(world, progress)
    objection = world.gate.check_repeat(sent)
    if sent.outcome is not Outcome.NONE and sum(each.wrote for each in progress.earlier) >= world.policy.resends:
        objection = objection or f"it has been sent {len(progress.earlier) + 1} times"
    if objection:
        progress.withhold(f"the action is not repeated, because {objection}")
        return False
    progress.note_retry()
    world.cancel_dispatch(progress)
    return True
