"""A job's baseline: how a night differs from the others, and how long each step usually takes."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from unstuck.core.incident import Signal
from unstuck.metacog.baseline.nights import AMOUNTS, MARKS, Night
from unstuck.metacog.baseline.statistics import MIN_NIGHTS, Deviation, deviations
from unstuck.metacog.consensus import is_vote

_MOST_WARNINGS = 3
# A deviation from this score up is reported if a learned detector finds the night odd too.
NEARLY_UNUSUAL = 0.7
_NIGHTS_TO_WAIT_LONGER = 3
_SHORTEST_PATIENCE = 0.75
_ORDER = [*MARKS, *AMOUNTS]


class Baseline:
    def __init__(self, nights: Sequence[Night], ask_models: Callable[[Night], Sequence[Signal]] | None = None) -> None:
        """`nights` has the oldest first."""
        self._nights, self._ask_models = nights, ask_models

    def warnings(self, night: Night) -> list[str]:
        found = deviations(night, self._nights)
        return describe(unusual(found, lambda: self._ask_models(night) if self._ask_models else ()))

    def patience(self, key: str, default: float) -> float:
        """How long the step may take before it is looked at."""
        times = sorted(step.longest for each in self._nights if (step := each.steps.get(key)) and step.longest)
        if len(times) < _NIGHTS_TO_WAIT_LONGER:
            return default
        # The slowest quarter may be the site's bad nights.
        usual = times[-1 - len(times) // 4]
        if len(times) >= MIN_NIGHTS and 5 * usual < default:
            return min(default, max(5 * usual, _SHORTEST_PATIENCE))
        return max(default, 1.5 * usual)


def unusual(found: Sequence[Deviation], ask_models: Callable[[], Sequence[Signal]]) -> list[Deviation]:
    """The models cannot say what is odd, so they only lower the bar. They cost an import, so they are asked last."""
    if plain := [each for each in found if each.score >= 1]:
        return plain
    nearest = max(found, key=lambda each: each.score, default=None)
    return [nearest] if nearest and nearest.score >= NEARLY_UNUSUAL and any(map(is_vote, ask_models())) else []


def describe(found: Sequence[Deviation]) -> list[str]:
    """One fault shows in many steps, so each measure is reported once, where it first shows."""
    ordered = sorted(found, key=lambda each: (_ORDER.index(each.measure), each.step))
    specific = [each for each in ordered if each.measure in MARKS or not AMOUNTS[each.measure].is_vague]
    first: dict[str, Deviation] = {}
    for each in specific or ordered[:1]:
        first.setdefault(each.measure, each)
    if "write" in first:
        first.pop("writes", None)
    chosen = list(first.values())[:_MOST_WARNINGS]
    return [f"{f'step {each.step}' if each.step else 'the start'} {each.words}" for each in chosen]
