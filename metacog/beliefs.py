"""A belief base with AGM expansion, contraction and revision. The planner and the controller read it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from unstuck.core.ports import Fact


class BeliefBase:
    """Never holds a fact with its negation, nor a belief without the beliefs that support it."""

    def __init__(self) -> None:
        # Each belief with its supports, and after them.
        self._beliefs: dict[Fact, tuple[Fact, ...]] = {}

    def __iter__(self) -> Iterator[Fact]:
        return iter(list(self._beliefs))

    def believes(self, fact: Fact) -> bool:
        return fact in self._beliefs

    def revise(self, fact: Fact, rests_on: Iterable[Fact] = ()) -> list[Fact]:
        """Adds the fact, and returns the beliefs that were retracted to make room for it."""
        retracted = self.contract(~fact)
        if fact not in self._beliefs:
            self._beliefs[fact] = tuple(each for each in rests_on if each in self._beliefs)
        return retracted

    def contract(self, fact: Fact) -> list[Fact]:
        """Retracts the fact and the beliefs that depend on it, and returns them."""
        if fact not in self._beliefs:
            return []
        retracted = {fact: None}
        for other, supports in self._beliefs.items():
            if any(support in retracted for support in supports):
                retracted[other] = None
        for each in retracted:
            del self._beliefs[each]
        return list(retracted)
