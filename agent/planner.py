"""Means-ends analysis: each precondition that is not believed becomes a subgoal, met by the operator that gives it."""

from __future__ import annotations

from dataclasses import dataclass

from unstuck.agent.goal import Goal
from unstuck.agent.history import SIGNED_IN, Journey, Move
from unstuck.core.ports import Beliefs, Fact


@dataclass(frozen=True, slots=True)
class Operator:
    # "sign_in", "return" or "redo".
    kind: str
    needs: tuple[Fact, ...]
    gives: Fact
    move: Move | None = None

    def __str__(self) -> str:
        return (
            f"redo {self.move.step}"
            if self.move
            else "sign in"
            if self.kind == "sign_in"
            else f"return to {self.gives.subject.rpartition(' #')[0]}"
        )


def preconditions(goal: Goal, journey: Journey) -> list[Fact]:
    """What must be so before the goal's own action, or before its effect is looked for."""
    if goal.step.verb == "goto" or not journey.leg.anchor:
        return [SIGNED_IN] if journey.login else []
    return [journey.leg.fact, *(() if goal.dispatch else (move.fact for move in journey.before(goal.replays)))]


def operators(journey: Journey) -> dict[Fact, Operator]:
    leg = journey.leg
    known = [Operator("return", (SIGNED_IN,) if journey.login else (), leg.fact)]
    if journey.login:
        known.append(Operator("sign_in", (), SIGNED_IN))
    known += [Operator("redo", (leg.fact,), move.fact, move) for move in leg.moves]
    return {operator.gives: operator for operator in known}


def plan(goal: Goal, journey: Journey, beliefs: Beliefs) -> list[Operator]:
    """The operators that remove each difference between what is believed and what the goal needs, in order."""
    differences = [fact for fact in preconditions(goal, journey) if not beliefs.believes(fact)]
    if not differences:
        return []
    means, chosen = operators(journey), dict[Fact, Operator]()

    def reduce(fact: Fact) -> None:
        if fact not in chosen and not beliefs.believes(fact):
            for need in means[fact].needs:
                reduce(need)
            chosen[fact] = means[fact]

    for difference in differences:
        reduce(difference)
    return list(chosen.values())
