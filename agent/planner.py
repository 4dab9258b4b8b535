"""Means-ends analysis: each precondition that is not believed becomes a subgoal, met by the operator that gives it."""

from __future__ import annotations

from dataclasses import dataclass

from unstuck.agent.goal import Goal
from unstuck.agent.history import SIGNED_IN, History, ReplayableAction
from unstuck.core.ports import Beliefs, Fact


@dataclass(frozen=True, slots=True)
class Subgoal:
    # "sign_in", "return" or "redo".
    kind: str
    needs: tuple[Fact, ...]
    gives: Fact
    move: ReplayableAction | None = None

    def __str__(self) -> str:
        return (
            f"redo {self.move.step}"
            if self.move
            else "sign in"
            if self.kind == "sign_in"
            else f"return to {self.gives.subject.rpartition(' #')[0]}"
        )


def preconditions(goal: Goal, history: History) -> list[Fact]:
    """What must be so before the goal's own action, or before its effect is looked for."""
    if goal.step.verb == "goto" or not history.checkpoint.url:
        return [SIGNED_IN] if history.login else []
    return [history.checkpoint.fact, *(() if goal.dispatch else (move.fact for move in history.before(goal.replays)))]


def operators(history: History) -> dict[Fact, Subgoal]:
    checkpoint = history.checkpoint
    known = [Subgoal("return", (SIGNED_IN,) if history.login else (), checkpoint.fact)]
    if history.login:
        known.append(Subgoal("sign_in", (), SIGNED_IN))
    known += [Subgoal("redo", (checkpoint.fact,), move.fact, move) for move in checkpoint.actions]
    return {operator.gives: operator for operator in known}


def plan(goal: Goal, history: History, beliefs: Beliefs) -> list[Subgoal]:
    """The operators that remove each difference between what is believed and what the goal needs, in order."""
    differences = [fact for fact in preconditions(goal, history) if not beliefs.believes(fact)]
    if not differences:
        return []
    means, chosen = operators(history), dict[Fact, Subgoal]()

    def reduce(fact: Fact) -> None:
        if fact not in chosen and not beliefs.believes(fact):
            for need in means[fact].needs:
                reduce(need)
            chosen[fact] = means[fact]

    for difference in differences:
        reduce(difference)
    return list(chosen.values())
