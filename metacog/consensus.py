"""The one way to count detectors' votes."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from unstuck.core.incident import Signal

# How many families of detectors must vote to raise an alert.
QUORUM = 2
# Detectors of one family measure the same thing, so they share one vote. Any other is a family of its own.
_FAMILIES = {"lstm": "repetition", "isolation_forest": "repetition", "z_score": "repetition"}


@dataclass(frozen=True, slots=True)
class VoteCount:
    """The votes that count, and those of detectors in shadow mode, which are only logged."""

    votes: tuple[Signal, ...]
    shadowed: tuple[Signal, ...] = ()

    @property
    def families(self) -> frozenset[str]:
        return frozenset(_FAMILIES.get(vote.detector, vote.detector) for vote in self.votes)

    @property
    def has_quorum(self) -> bool:
        return len(self.families) >= QUORUM

    def with_shadowed(self) -> VoteCount:
        """The count as it would be with no detector in shadow mode."""
        return VoteCount(self.votes + self.shadowed)


def is_vote(signal: Signal) -> bool:
    """Scores are scaled so that 1 is each detector's threshold."""
    return signal.score >= 1


def count_votes(signals: Iterable[Signal], shadow: Collection[str] = ()) -> VoteCount:
    """Counts the signals that reach their threshold. `shadow` names the detectors whose votes are only logged."""
    votes = [signal for signal in signals if is_vote(signal)]
    return VoteCount(
        tuple(vote for vote in votes if vote.detector not in shadow),
        tuple(vote for vote in votes if vote.detector in shadow),
    )
