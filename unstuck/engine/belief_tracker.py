"""Keeps the belief base in step with the journey, and revises it on evidence."""

from __future__ import annotations

from collections.abc import Iterable

from unstuck.agent.goal import Goal
from unstuck.agent.history import SIGNED_IN, Checkpoint, History, Login, ReplayableAction
from unstuck.core.ports import Fact
from unstuck.metacog.beliefs import BeliefBase, Entrenchment

# What a plan to act takes for granted, the first to be doubted last.
_ASSUMED = ("here", "ready", "named", "usable", "clear", "effective")


class BeliefTracker:
    def __init__(self, history: History, *, revises: bool = True) -> None:
        self.beliefs, self._history, self._revises = BeliefBase(), history, revises
        self._login: Login | None = None
        self._checkpoint: Checkpoint | None = None
        self._moves: dict[ReplayableAction, Fact] = {}

    def catch_up(self) -> None:
        """Believes what the journey has gained, and forgets what it has left behind."""
        history = self._history
        if history.login is not self._login:
            self._login = history.login
            self.beliefs.revise(SIGNED_IN)
        if history.checkpoint is not self._checkpoint:
            self._forget([self._checkpoint.fact, *self._moves.values()] if self._checkpoint else [])
            self._checkpoint, self._moves = history.checkpoint, {}
            self.restore(history.checkpoint.fact)
        if len(self._moves) != len(history.checkpoint.actions) or (
            self._moves and history.checkpoint.actions[-1] not in self._moves
        ):
            current = set(history.checkpoint.actions)
            self._forget([self._moves.pop(move) for move in list(self._moves) if move not in current])
            for move in history.checkpoint.actions:
                if move not in self._moves:
                    self._moves[move] = move.fact
                    self.restore(move.fact)

    def restore(self, fact: Fact) -> None:
        checkpoint = self._history.checkpoint.fact
        self.beliefs.revise(
            fact, rests_on=() if fact == SIGNED_IN else (SIGNED_IN,) if fact == checkpoint else (checkpoint,)
        )

    def give_up(self, facts: Iterable[Fact]) -> list[Fact]:
        self.catch_up()
        return [gone for fact in facts for gone in self.beliefs.revise(~fact)] if self._revises else []

    def refute(self, goal: Goal, assumption: str) -> list[Fact]:
        """Gives up the assumption that the diagnosis refutes, or the weakest, and the plan, but not the goal."""
        if not self._revises:
            return []
        subject = goal.name or str(goal.step.target or goal.step.verb)
        assumed = [Fact(name, subject) for name in _ASSUMED]
        aim, plan = Fact("goal", goal.expected), Fact("plan", str(goal.step))
        self.beliefs.revise(aim, Entrenchment.GOAL)
        for fact in assumed:
            self.beliefs.revise(fact, Entrenchment.ASSUMPTION)
        self.beliefs.revise(plan, Entrenchment.PLAN, [aim, *assumed])
        given_up = self.beliefs.revise(~Fact(assumption, subject)) if assumption else self.beliefs.blame(plan)
        self._forget([aim, *assumed])
        return given_up

    def _forget(self, facts: Iterable[Fact]) -> None:
        for fact in facts:
            self.beliefs.contract(fact)
            self.beliefs.contract(~fact)
