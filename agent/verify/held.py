"""What follows when the firewall has held something that a step's action tried to send."""

from __future__ import annotations

from unstuck.agent.progress import Progress
from unstuck.agent.trouble import Trouble
from unstuck.agent.world import World
from unstuck.core.safety.outgoing import Outgoing
from unstuck.core.safety.permits import Scope
from unstuck.core.safety.write_states import WriteEvent
from unstuck.core.trace import Symptom

# Seconds for which a guessed control may put its write off.
_GUESS_PATIENCE = 1.0


class WriteHeld(Exception):
    """A dry run has come to a write. What the task does next would depend on it."""


class SentByHand(Exception):
    """The firewall has held the step's write, because a person has made one like it."""

    def __init__(self, path: str, request: Outgoing) -> None:
        super().__init__(path)
        self.path, self.request = path, request


def held_back(world: World, progress: Progress) -> Trouble | None:
    """Whatever the page shows now proves nothing, since it may not have noticed."""
    dispatch, permit = progress.made, progress.made.permit
    # A new beacon is no reason to give up a step that did all that it is known to do.
    held = [
        each for each in permit.held if each.resource != "ping" or not (permit.sent or permit.scope is Scope.NOTHING)
    ]
    if held and world.session.firewall.dry_run and _is_own_write(progress, held):
        world.cancel_dispatch(progress)
        raise WriteHeld
    if permit.twin and not dispatch.wrote:
        world.cancel_dispatch(progress)
        raise SentByHand(permit.twin, permit.held[0])
    if held and dispatch.wrote:
        seen = f"{progress.element} sent only a part: {held[0]} was held, as this step never sent that before"
        return Trouble(Symptom.WRITE_UNKNOWN, seen, definite=True)
    if permit.scope is Scope.REMEMBERED and not dispatch.wrote and (held or _is_idle_guess(progress)):
        return _rule_out(world, progress, f"would have sent {held[0]}" if held else "sent nothing")
    if request := str(held[0]) if held else dispatch.held_later:
        progress.note_held(request)
        return Trouble(
            Symptom.OBJECTION, f"it would have sent {request}, which the step did not ask for", definite=True
        )
    return None


def _is_own_write(progress: Progress, held: list[Outgoing]) -> bool:
    """Whether a real run would have let it through."""
    permit = progress.made.permit
    return progress.goal.may_write and (permit.scope is not Scope.REMEMBERED or any(map(permit.allows_write, held)))


def _is_idle_guess(progress: Progress) -> bool:
    view = progress.view
    is_over = view.idle or (progress.made.age > _GUESS_PATIENCE and not view.busy and not view.has_timer_within(6000))
    return progress.is_guess and is_over and not progress.made.permit.sent


def _rule_out(world: World, progress: Progress, what: str) -> Trouble:
    progress.withhold(f"{progress.element} {what}, which is not what this step sent before")
    progress.rule_out_substitute()
    world.cancel_dispatch(progress, WriteEvent.DISPROVE)
    return Trouble(Symptom.MISSING, f"nothing on the page matches {progress.step.target}", definite=True)
