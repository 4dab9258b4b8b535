"""Diagnoses a stuck step by naive Bayes over counts, choosing each probe for its expected information gain."""

from __future__ import annotations

import math
import tomllib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files

from unstuck.core.incident import Diagnosis, Finding, Hypothesis

UNKNOWN = "unknown"
_UNKNOWN_COUNT = 2.0
# How many observations a starting likelihood, or a stated confidence, is worth.
_STARTING_WEIGHT = 30
_CALIBRATION_WEIGHT = 10
# A probe is worth running when it is expected to give this many bits.
_MIN_GAIN = 0.004


@dataclass(frozen=True, slots=True)
class Cause:
    """An entry of `causes.toml`, which describes the fields."""

    family: str
    words: str
    refutes: str
    seen: Mapping[str, float]
    predicts: Mapping[str, float] = field(default_factory=dict)


@cache
def knowledge() -> tuple[dict[str, Cause], dict[str, float]]:
    """The causes, and each probe's background rate."""
    data = tomllib.loads(files("unstuck.metacog").joinpath("causes.toml").read_text("utf-8"))
    return {name: Cause(**entry) for name, entry in data["causes"].items()}, data["background"]


class Inquiry:
    """A diagnosis in progress. Run the probe that `next_probe` names and `note` its finding, until it gives None."""

    def __init__(self, symptom: str, counts: Mapping[str, int], doubts: Mapping[str, float] | None = None) -> None:
        """`counts` come from earlier runs. `doubts` scale down the causes whose fixes have just failed."""
        self._counts, self._findings = counts, dict[str, Finding]()
        self._causes, self._background = knowledge()
        self._weights = {UNKNOWN: _UNKNOWN_COUNT}
        for name, cause in self._causes.items():
            if symptom in cause.seen:
                seen = cause.seen[symptom] + min(counts.get(f"cause {name} {symptom}", 0), 200) / 4
                self._weights[name] = seen * (doubts or {}).get(name, 1.0)

    def next_probe(self) -> str | None:
        gains = {probe: self._gain(probe) for probe in self._background if probe not in self._findings}
        best = max(gains, key=gains.__getitem__, default=None)
        return best if best and gains[best] >= _MIN_GAIN else None

    def note(self, finding: Finding) -> None:
        self._findings[finding.probe] = finding
        self._weights = self._posterior(finding.probe, finding.present)

    def conclude(self) -> Diagnosis:
        """Ranks the causes. The confidence is for the best one's family, calibrated by past outcomes."""
        total = sum(self._weights.values())
        hypotheses = tuple(
            Hypothesis(name, self._causes[name].family, weight / total, self._causes[name].words)
            for name, weight in sorted(self._weights.items(), key=lambda pair: -pair[1])
        )
        stated = _family_share(hypotheses)
        right, wrong = (self._counts.get(f"stated {_decile(stated)} {was_right}", 0) for was_right in (True, False))
        confidence = (stated * _CALIBRATION_WEIGHT + right) / (_CALIBRATION_WEIGHT + right + wrong)
        return Diagnosis(hypotheses, tuple(self._findings.values()), confidence)

    def _chance(self, cause: str, probe: str) -> float:
        start = self._causes[cause].predicts.get(probe, self._background[probe])
        found, not_found = (self._counts.get(f"probe {cause} {probe} {present}", 0) for present in (True, False))
        return (start * _STARTING_WEIGHT + found) / (_STARTING_WEIGHT + found + not_found)

    def _posterior(self, probe: str, present: bool) -> dict[str, float]:
        chances = {cause: self._chance(cause, probe) for cause in self._weights}
        return {cause: self._weights[cause] * (p if present else 1 - p) for cause, p in chances.items()}

    def _gain(self, probe: str) -> float:
        total, outcomes = sum(self._weights.values()), [self._posterior(probe, present) for present in (True, False)]
        return _entropy(self._weights) - sum(sum(each.values()) / total * _entropy(each) for each in outcomes)


def no_diagnosis(why: str = "diagnosis is switched off") -> Diagnosis:
    return Diagnosis((Hypothesis(UNKNOWN, UNKNOWN, 1.0, why),), (), 0.0)


def lessons_of(diagnosis: Diagnosis, symptom: str, cause: str) -> Counter[str]:
    """The counts to add, once a verified fix has shown the cause."""
    right = knowledge()[0][cause].family == diagnosis.best.family
    learned = [f"cause {cause} {symptom}", f"stated {_decile(_family_share(diagnosis.hypotheses))} {right}"]
    return Counter(learned + [f"probe {cause} {each.probe} {each.present}" for each in diagnosis.findings])


def _family_share(hypotheses: tuple[Hypothesis, ...]) -> float:
    return min(1.0, sum(each.probability for each in hypotheses if each.family == hypotheses[0].family))


def _decile(confidence: float) -> int:
    return min(9, int(confidence * 10))


def _entropy(weights: Mapping[str, float]) -> float:
    total = sum(weights.values())
    return -sum(weight / total * math.log2(weight / total) for weight in weights.values() if weight > 0)
