"""Compares a night with the earlier ones, by plain statistics.

A value is usual if it is near those of several earlier nights, or of each of the last three. So one odd night does
not widen what is normal, while a lasting change, a trend and a weekly pattern all become normal.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean, median_low

from unstuck.metacog.baseline.nights import AMOUNTS, MARKS, PHASH, Amount, Night

KEPT_NIGHTS = 30
MIN_NIGHTS = 5
_LASTING = 3
_USUALLY = 0.8
# How many standard deviations count as near. It is wider while there are few nights to estimate them from.
_NEAR = 2.5
# For normal noise, the mean of the smaller three quarters of the distances from the middle, in standard deviations.
_TRIMMED_MEAN = 0.515


@dataclass(frozen=True, slots=True)
class Deviation:
    step: int
    # A name in AMOUNTS or MARKS.
    measure: str
    # 1 or more is unusual.
    score: float
    words: str


def deviations(night: Night, earlier: Sequence[Night]) -> list[Deviation]:
    """A score for each amount that has a history, and for each unusual mark. `earlier` has the oldest first."""
    peers, found = comparable(night, earlier), list[Deviation]()
    requests = {kind: [_all_marks(each, kind) for each in (*peers, night)] for kind in MARKS}
    for key, step in night.steps.items():
        history = [each.steps[key].amounts for each in peers if key in each.steps]
        for name, value in step.amounts.items():
            values = [each[name] for each in history if name in each]
            if name in AMOUNTS and len(values) >= MIN_NIGHTS:
                found.append(_of_amount(step.number, name, value, values))
        for kind in step.marks.keys() & MARKS.keys():
            found += _of_marks(key, kind, (*peers, night), requests[kind])
    return found


def comparable(night: Night, nights: Sequence[Night]) -> list[Night]:
    """The nights with the same variables, or else one for each set of variables: those may decide what is read."""
    earlier = [each for each in nights if each.task == night.task]
    same = [each for each in earlier if each.inputs == night.inputs]
    latest = {each.inputs: each for each in earlier}
    return same if len(same) >= MIN_NIGHTS else [each for each in earlier if latest[each.inputs] is each]


def _spread(amount: Amount, values: Sequence[float]) -> float:
    """A standard deviation that neither a trend nor a few odd nights inflate."""
    middle = median_low(values)
    from_last = _trimmed_mean([amount.distance(one, other) for one, other in pairwise(values)]) / math.sqrt(2)
    return min(from_last, _trimmed_mean([amount.distance(each, middle) for each in values])) / _TRIMMED_MEAN


def _trimmed_mean(distances: Sequence[float]) -> float:
    return fmean(sorted(distances)[: math.ceil(len(distances) * 0.75)])


def usual_range(name: str, values: Sequence[float]) -> str:
    amount, middle = AMOUNTS[name], median_low(values)
    tolerance = 2 * _tolerance(amount, values)
    near = [each for each in values if amount.distance(each, middle) <= max(amount.floor, tolerance)]
    return " to ".join(dict.fromkeys(format(each, amount.number_format) for each in (min(near), max(near))))


def _tolerance(amount: Amount, values: Sequence[float]) -> float:
    return _NEAR * (1 + 4 / len(values)) * _spread(amount, values) if len(values) > 1 else 0.0


def _several(nights: int) -> int:
    """Four nights of thirty is once a week."""
    return max(2, min(4, math.ceil(nights / 4)))


def _distance_from_usual(distances: Sequence[float]) -> float:
    return min(sorted(distances)[_several(len(distances)) - 1], max(distances[-_LASTING:]))


def _of_amount(step: int, name: str, value: float, values: Sequence[float]) -> Deviation:
    amount = AMOUNTS[name]
    distance = _distance_from_usual([amount.distance(value, each) for each in values])
    score, words = distance / max(amount.floor, _tolerance(amount, values)), amount.words
    if name != PHASH:
        shown = format(value, amount.number_format)
        words = words.format(shown)
        words = f"{words.removesuffix('s') if shown == '1' else words}; usually {usual_range(name, values)}"
    return Deviation(step, name, score, words)


def _all_marks(night: Night, kind: str) -> set[str]:
    return {mark for step in night.steps.values() for mark in step.marks.get(kind, ())}


def _of_marks(key: str, kind: str, nights: Sequence[Night], of_any_step: Sequence[set[str]]) -> Iterator[Deviation]:
    """The last of the nights is the one to judge."""
    mark, number = MARKS[kind], nights[-1].steps[key].number
    measured = [at for at, each in enumerate(nights) if key in each.steps and kind in each.steps[key].marks]
    *own_before, own = (set(nights[at].steps[key].marks[kind]) for at in measured)
    *before, now = [of_any_step[at] for at in measured] if mark.is_request else [*own_before, own]
    if len(before) < MIN_NIGHTS or _keeps_changing(own_before):
        return
    if mark.opposite:
        opposites = [nights[at].steps[key].marks.get(mark.opposite, ()) for at in measured[:-1]]
        own = {item for item in own if fmean(item in each for each in opposites) >= _USUALLY}
    for item in sorted(own):
        if _distance_from_usual([item not in each for each in before]):
            times = sum(item in each for each in before)
            how_often = f"has on {times} of {len(before)} earlier runs" if times else "never has"
            yield Deviation(number, kind, 1, f"{mark.words.format(item)}, which it {how_often}")
    for item in sorted(set().union(*own_before) - now) if mark.absent_words else ():
        if _distance_from_usual([item in each for each in own_before]):
            yield Deviation(number, kind, 1, f"{mark.absent_words.format(item)}, which it usually does")


def _keeps_changing(nights: Sequence[set[str]]) -> bool:
    """Where an address holds a name from the data, a new one is no surprise."""
    counts = Counter(item for each in nights for item in each)
    with_rare = sum(any(counts[item] < _several(len(nights)) for item in each) for each in nights)
    return with_rare > max(1, len(nights) / 4)
