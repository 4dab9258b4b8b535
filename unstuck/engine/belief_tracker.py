"""Keeps the belief base in step with the journey, and revises it on evidence."""

from __future__ import annotations

from collections.abc import Iterable

from unstuck.agent.goal import Goal
from unstuck.agent.history import SIGNED_IN, Journey, Leg, Login, Move
from unstuck.core.ports import Fact
from unstuck.metacog.beliefs import BeliefBase, Entrenchment

# What a plan to act takes for granted, the first to be doubted last.
_ASSUMED = ("here", "ready", "named", "usable", "clear", "effective")


class Mind:
    def __init__(self, journey: Journey, *, revises: bool = True) -> None:
        self.beliefs, self._journey, self._revises = BeliefBase(), journey, revises
        self._login: Login | None = None
        self._leg: Leg | None = None
        self._moves: dict[Move, Fact] = {}

    def catch_up(self) -> None:
        """Believes what the journey has gained, and forgets what it has left behind."""
        journey = self._journey
        if journey.login is not self._login:
            self._login = journey.login
            self.beliefs.revise(SIGNED_IN)
        if journey.leg is not self._leg:
            self._forget([self._leg.fact, *self._moves.values()] if self._leg else [])
            self._leg, self._moves = journey.leg, {}
            self.restore(journey.leg.fact)
        if len(self._moves) != len(journey.leg.moves) or (self._moves and journey.leg.moves[-1] not in self._moves):
            current = set(journey.leg.moves)
            self._forget([self._moves.pop(move) for move in list(self._moves) if move not in current])
            for move in journey.leg.moves:
                if move not in self._moves:
                    self._moves[move] = move.fact
                    self.restore(move.fact)

    def restore(self, fact: Fact) -> None:
        leg = self._journey.leg.fact
        self.beliefs.revise(fact, rests_on=() if fact == SIGNED_IN else (SIGNED_IN,) if fact == leg else (leg,))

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
