"""A belief base with AGM expansion, contraction and revision. The planner reads it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum

from unstuck.core.ports import Fact


class Entrenchment(IntEnum):
    ASSUMPTION = 0
    PRECONDITION = 1
    PLAN = 2
    GOAL = 3


@dataclass(frozen=True, slots=True)
class Belief:
    entrenchment: Entrenchment
    rests_on: tuple[Fact, ...]


class BeliefBase:
    """Never holds a fact with its negation, nor a belief without all that it rests on."""

    def __init__(self) -> None:
        # Each belief comes after its supports.
        self._beliefs: dict[Fact, Belief] = {}

    def __iter__(self) -> Iterator[Fact]:
        return iter(list(self._beliefs))

    def believes(self, fact: Fact) -> bool:
        return fact in self._beliefs

    def revise(
        self, fact: Fact, entrenchment: Entrenchment = Entrenchment.PRECONDITION, rests_on: Iterable[Fact] = ()
    ) -> list[Fact]:
        """Accepts the fact, and returns what had to be given up for it."""
        given_up = self.contract(~fact)
        if fact not in self._beliefs:
            self._beliefs[fact] = Belief(entrenchment, tuple(each for each in rests_on if each in self._beliefs))
        return given_up

    def contract(self, fact: Fact) -> list[Fact]:
        """Gives up the fact and what rests on it, and nothing else."""
        if fact not in self._beliefs:
            return []
        given_up = {fact: None}
        for other, belief in self._beliefs.items():
            if any(support in given_up for support in belief.rests_on):
                given_up[other] = None
        for each in given_up:
            del self._beliefs[each]
        return list(given_up)

    def blame(self, conclusion: Fact) -> list[Fact]:
        """The conclusion failed and no evidence says why: its least entrenched support goes, the latest of equals."""
        if conclusion not in self._beliefs:
            return []
        supports = reversed(self._beliefs[conclusion].rests_on)
        return self.contract(min(supports, key=lambda each: self._beliefs[each].entrenchment, default=conclusion))
