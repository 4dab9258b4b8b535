"""Flags a language model whose confidence does not match how ambiguous the page is."""

from __future__ import annotations

import math
from collections import Counter, deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from statistics import fmean, linear_regression, pstdev

Vector = Sequence[float]
CANDIDATES = 5
_SAME_CLUSTER = 0.85
_SHARPNESS = 12.0
_CALIBRATED_FROM = 50
# The slope, intercept and spread used before calibration. Most tokens of a JSON reply are certain, hence the low slope.
_UNCALIBRATED = {"logprobs": (0.15, 0.0, 0.06), "samples": (0.6, 0.0, 0.24)}
_MIN_SPREAD = 0.02
_SAME_QUERY = 0.95


def cosine(one: Vector, other: Vector) -> float:
    """The cosine similarity of two unit vectors."""
    return float(sum(a * b for a, b in zip(one, other, strict=True)))


def _entropy(weights: Sequence[float], most: int) -> float:
    """The entropy, scaled to lie from 0 to 1 for `most` outcomes."""
    total = sum(weights)
    return (
        abs(sum(each / total * math.log(each / total) for each in weights if each > 0)) / math.log(most)
        if total
        else 0.0
    )


def search_entropy(query: Vector, candidates: Sequence[tuple[Vector, Hashable]]) -> float:
    """How ambiguous the query is. Each candidate has its row, since Refund buttons in two rows are two choices."""
    clusters: list[tuple[Vector, Hashable]] = []
    weights: list[float] = []
    for vector, record in sorted(candidates, key=lambda each: -cosine(query, each[0]))[:CANDIDATES]:
        near = (
            index
            for index, (other, own) in enumerate(clusters)
            if own == record and cosine(vector, other) >= _SAME_CLUSTER
        )
        if (index := next(near, len(clusters))) == len(clusters):
            clusters.append((vector, record))
            weights.append(0.0)
        weights[index] += math.exp(_SHARPNESS * cosine(query, vector))
    return _entropy(weights, CANDIDATES)


def token_entropy(logprobs: Sequence[Sequence[float]]) -> float:
    return fmean(_entropy([math.exp(min(each, 0)) for each in alternatives], CANDIDATES) for alternatives in logprobs)


def disagreement(samples: Sequence[Hashable]) -> float:
    return _entropy(list(Counter(samples).values()), len(samples))


@dataclass(frozen=True, slots=True)
class Reading:
    search: float
    reasoning: float
    # "logprobs" or "samples".
    source: str
    # In standard deviations. Below 0 the model is more confident than the evidence warrants.
    residual: float
    flag: str


class FastMonitor:
    def __init__(self) -> None:
        self._flags: deque[bool] = deque(maxlen=20)

    def read(self, search: float, reasoning: float, source: str, successes: Sequence[Sequence[float]]) -> Reading:
        """`successes` are the (search, reasoning) entropies of this model's past verified steps."""
        slope, intercept, spread = _UNCALIBRATED[source]
        if len(successes) >= _CALIBRATED_FROM:
            xs, ys = zip(*successes, strict=True)
            slope, intercept = linear_regression(xs, ys) if pstdev(xs) > 1e-6 else (0.0, fmean(ys))
            spread = max(pstdev(y - slope * x - intercept for x, y in successes), _MIN_SPREAD)
        residual = (reasoning - slope * search - intercept) / spread
        limit = 2.5 if len(self._flags) >= 5 and fmean(self._flags) > 0.4 else 2.0
        self._flags.append(abs(residual) > limit)
        flag = "" if abs(residual) <= limit else "over_confident" if residual < 0 else "under_confident"
        return Reading(search, reasoning, source, residual, flag)


class QueryLoop:
    """Counts near-identical queries on the same page."""

    def __init__(self) -> None:
        self._asked: deque[tuple[Vector, str]] = deque(maxlen=12)

    def times_before(self, query: Vector, page: str) -> int:
        times = sum(
            own == page and len(other) == len(query) and cosine(query, other) >= _SAME_QUERY
            for other, own in self._asked
        )
        self._asked.append((query, page))
        return times
