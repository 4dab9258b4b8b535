"""A belief base with AGM expansion, contraction and revision. The planner reads it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum

from unstuck.core.ports import Fact


class Entrenchment(IntEnum):
    """How firmly a belief is held. The lowest is retracted first."""

    ASSUMPTION = 0
    PRECONDITION = 1
    PLAN = 2
    GOAL = 3


@dataclass(frozen=True, slots=True)
class Belief:
    entrenchment: Entrenchment
    rests_on: tuple[Fact, ...]


class BeliefBase:
    """Never holds a fact with its negation, nor a belief without the beliefs that support it."""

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
        """Adds the fact, and returns the beliefs that were retracted to make room for it."""
        retracted = self.contract(~fact)
        if fact not in self._beliefs:
            self._beliefs[fact] = Belief(entrenchment, tuple(each for each in rests_on if each in self._beliefs))
        return retracted

    def contract(self, fact: Fact) -> list[Fact]:
        """Retracts the fact and the beliefs that depend on it, and returns them."""
        if fact not in self._beliefs:
            return []
        retracted = {fact: None}
        for other, belief in self._beliefs.items():
            if any(support in retracted for support in belief.rests_on):
                retracted[other] = None
        for each in retracted:
            del self._beliefs[each]
        return list(retracted)

    def blame(self, conclusion: Fact) -> list[Fact]:
        """Retracts the least entrenched support of a conclusion that failed unexplained. On a tie, the latest."""
        if conclusion not in self._beliefs:
            return []
        supports = reversed(self._beliefs[conclusion].rests_on)
        return self.contract(min(supports, key=lambda each: self._beliefs[each].entrenchment, default=conclusion))
