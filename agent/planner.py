"""Means-ends analysis: each precondition that is not believed becomes a subgoal, met by the operator that gives it."""

from __future__ import annotations

from dataclasses import dataclass

from unstuck.agent.history import SIGNED_IN, History, ReplayableAction
from unstuck.agent.progress import Progress
from unstuck.core.ports import Beliefs, Fact


@dataclass(frozen=True, slots=True)
class Subgoal:
    # "sign_in", "return" or "redo".
    kind: str
    needs: tuple[Fact, ...]
    gives: Fact
    action: ReplayableAction | None = None

    def __str__(self) -> str:
        if self.action:
            return f"redo {self.action.step}"
        return "sign in" if self.kind == "sign_in" else f"return to {self.gives.subject.rpartition(' #')[0]}"


def preconditions(progress: Progress, history: History) -> list[Fact]:
    """What must be true before the step's action, or before its effect is looked for."""
    if progress.traits.navigates or not history.checkpoint.url:
        return [SIGNED_IN] if history.login else []
    earlier = [] if progress.dispatch else history.before(progress.goal.replays)
    return [history.checkpoint.fact, *(action.fact for action in earlier)]


def operators(history: History) -> dict[Fact, Subgoal]:
    checkpoint = history.checkpoint
    known = [Subgoal("return", (SIGNED_IN,) if history.login else (), checkpoint.fact)]
    if history.login:
        known.append(Subgoal("sign_in", (), SIGNED_IN))
    known += [Subgoal("redo", (checkpoint.fact,), action.fact, action) for action in checkpoint.actions]
    return {operator.gives: operator for operator in known}


def plan(progress: Progress, history: History, beliefs: Beliefs) -> list[Subgoal]:
    """The operators that remove each difference between what is believed and what the step needs, in order."""
    differences = [fact for fact in preconditions(progress, history) if not beliefs.believes(fact)]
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
