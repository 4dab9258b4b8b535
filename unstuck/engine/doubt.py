"""Closes the ledger's entry for an action whose goal was not met."""

from __future__ import annotations

from unstuck.agent.goal import TRIGGERS, Goal
from unstuck.agent.verify.writes import is_login, what_was_sent
from unstuck.agent.world import World
from unstuck.core.safety.gate import acts
from unstuck.core.safety.replies import Fate
from unstuck.core.trace import Symptom


def close_entry(world: World, goal: Goal, reason: str) -> bool:
    """Whether its write is in doubt."""
    dispatch = goal.dispatch
    if not dispatch:
        return False
    sent = what_was_sent(world, goal)
    turned_down = bool(goal.trouble and goal.trouble.symptom is Symptom.OBJECTION)
    # A form that comes back with its errors was not taken. A script's accepted write was, whatever the page adds.
    unproved = sent.fate is Fate.ACCEPTED and not (turned_down and goal.view.posted) and goal.step.verb in TRIGGERS
    unseen = sent.fate is Fate.NONE and sent.unexplained and acts(goal.name) and not turned_down
    harmless = goal.step.repeatable or dispatch.disproved or is_login(world, goal) or goal.step.verb == "goto"
    if not harmless and (sent.fate in (Fate.PENDING, Fate.UNKNOWN) or unproved or unseen):
        world.ledger.doubt(goal.path, reason)
        return True
    world.ledger.void(goal.path)
    return False
