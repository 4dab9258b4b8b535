"""The table of verbs that act on a page. A file in `agent/actions/` registers itself under its own name."""

from __future__ import annotations

from dataclasses import replace

from unstuck.agent import actions
from unstuck.agent.actions._base import PageAction
from unstuck.agent.goal import Goal
from unstuck.agent.progress import Caller, Progress
from unstuck.agent.traits import Traits
from unstuck.core.one_time_code import OneTimeCode
from unstuck.core.registry import discover

ACTIONS: dict[str, type[PageAction]] = discover(actions, "ACTION")
_NO_ACTION = Traits(operator_may_use=False)


def traits_of(verb: str) -> Traits:
    """A verb such as `repeat`, which the engine runs, has none of the traits."""
    return ACTIONS[verb].traits if verb in ACTIONS else _NO_ACTION


def start(goal: Goal, caller: Caller | None = None) -> Progress:
    if isinstance(code := goal.step.value, OneTimeCode):
        goal = replace(goal, step=replace(goal.step, value=OneTimeCode.of(code.seed)))
    return Progress.of(goal, traits_of(goal.step.verb), caller)
