"""Diagnoses a stuck step by naive Bayes over counts, choosing each probe for its expected information gain."""

from __future__ import annotations

import math
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files

from unstuck.core.incident import Diagnosis, Finding, Hypothesis

UNKNOWN = "unknown"
# The weight of "none of the known causes", as a share of theirs together.
_UNKNOWN_SHARE = 0.12
# No confidence is higher until verified outcomes stand behind it: for a cause that the symptom itself shows, one that
# a probe supports, and one that is merely left over.
_SHOWN_LIMIT, UNPROVEN_LIMIT, _LEFT_OVER_LIMIT = 0.92, 0.8, 0.45
# How many observations a starting likelihood, or a confidence before calibration, is worth.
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
    shown_by: Sequence[str] = ()
    proven_by: Sequence[str] = ()


@cache
def knowledge() -> tuple[dict[str, Cause], dict[str, float]]:
    """The causes, and each probe's background rate."""
    data = tomllib.loads(files("unstuck.metacog").joinpath("causes.toml").read_text("utf-8"))
    return {name: Cause(**entry) for name, entry in data["causes"].items()}, data["background"]


class Inquiry:
    """A diagnosis in progress. Run the probe that `next_probe` names and `note` its finding, until it gives None."""

    def __init__(self, symptom: str, counts: Mapping[str, int], doubts: Mapping[str, float] | None = None) -> None:
        """`counts` come from earlier runs. `doubts` scale down the causes whose fixes have just failed."""
        self._symptom, self._counts, self._findings = symptom, counts, dict[str, Finding]()
        self._causes, self._background = knowledge()
        starting = {name: cause.seen[symptom] for name, cause in self._causes.items() if symptom in cause.seen}
        self._weights = {UNKNOWN: _UNKNOWN_SHARE * sum(starting.values()) or 1.0}
        for name, seen in starting.items():
            learned = min(counts.get(f"cause {name} {symptom}", 0), 200) / 4
            self._weights[name] = (seen + learned) * (doubts or {}).get(name, 1.0)
        self._chances = {
            probe: {cause: self._chance(cause, probe) for cause in self._weights} for probe in self._background
        }

    def next_probe(self) -> str | None:
        gains = {probe: self._gain(probe) for probe in self._background if probe not in self._findings}
        best = max(gains, key=gains.__getitem__, default=None)
        return best if best and gains[best] >= _MIN_GAIN else None

    def note(self, finding: Finding) -> None:
        self._findings[finding.probe] = finding
        for cause, chance in self._chances[finding.probe].items():
            self._weights[cause] *= chance if finding.present else 1 - chance

    def conclude(self) -> Diagnosis:
        """Ranks the causes. The confidence is for the best one's family, calibrated by past outcomes."""
        total = sum(self._weights.values())
        hypotheses = tuple(
            Hypothesis(name, self._causes[name].family, weight / total, self._causes[name].words)
            for name, weight in sorted(self._weights.items(), key=lambda pair: -pair[1])
        )
        stated, kind = (
            min(_family_share(hypotheses), self._limit(hypotheses[0].cause)),
            _kind(self._symptom, hypotheses),
        )
        right, wrong = (self._counts.get(f"{kind} {was_right}", 0) for was_right in (True, False))
        confidence = (stated * _CALIBRATION_WEIGHT + right) / (_CALIBRATION_WEIGHT + right + wrong)
        return Diagnosis(hypotheses, tuple(self._findings.values()), confidence)

    def _limit(self, name: str) -> float:
        cause = self._causes[name]
        if self._symptom in cause.shown_by:
            return _SHOWN_LIMIT
        return UNPROVEN_LIMIT if supporting(cause, self._findings.values()) else _LEFT_OVER_LIMIT

    def _chance(self, cause: str, probe: str) -> float:
        start = self._causes[cause].predicts.get(probe, self._background[probe])
        found, not_found = (self._counts.get(f"probe {cause} {probe} {present}", 0) for present in (True, False))
        return (start * _STARTING_WEIGHT + found) / (_STARTING_WEIGHT + found + not_found)

    def _gain(self, probe: str) -> float:
        """The mutual information of the probe and the cause."""
        total, found, noise = sum(self._weights.values()), 0.0, 0.0
        for cause, chance in self._chances[probe].items():
            found += self._weights[cause] * chance
            noise += self._weights[cause] * _entropy(chance)
        return _entropy(found / total) - noise / total


def supporting(cause: Cause, findings: Iterable[Finding]) -> list[Finding]:
    return [each for each in findings if each.present and cause.predicts.get(each.probe, 0) > 0.8]


def no_diagnosis(why: str = "diagnosis is switched off") -> Diagnosis:
    return Diagnosis((Hypothesis(UNKNOWN, UNKNOWN, 1.0, why),), (), 0.0)


def calibrated(diagnosis: Diagnosis) -> list[Hypothesis]:
    """For display, so that no cause seems surer than the diagnosis is. What they lose goes to "no known cause"."""
    share, hypotheses = _family_share(diagnosis.hypotheses), diagnosis.hypotheses
    kept = 1.0 if diagnosis.best.cause == UNKNOWN else min(1.0, diagnosis.confidence / share)
    best, *rest = (
        replace(each, probability=each.probability * kept + (1 - kept) * (each.cause == UNKNOWN)) for each in hypotheses
    )
    return [best, *sorted(rest, key=lambda each: -each.probability)]


def lessons_of(diagnosis: Diagnosis, symptom: str, cause: str) -> Counter[str]:
    """The counts to add, once a verified fix has shown the cause."""
    right = knowledge()[0][cause].family == diagnosis.best.family
    learned = [f"cause {cause} {symptom}", f"{_kind(symptom, diagnosis.hypotheses)} {right}"]
    return Counter(learned + [f"probe {cause} {each.probe} {each.present}" for each in diagnosis.findings])


def _family_share(hypotheses: tuple[Hypothesis, ...]) -> float:
    return min(1.0, sum(each.probability for each in hypotheses if each.family == hypotheses[0].family))


def _kind(symptom: str, hypotheses: tuple[Hypothesis, ...]) -> str:
    """Only outcomes of the same kind of diagnosis vouch for one."""
    return f"verified {symptom} {hypotheses[0].cause} {'clear' if _family_share(hypotheses) >= 0.6 else 'close'}"


def _entropy(chance: float) -> float:
    return -chance * math.log2(chance) - (1 - chance) * math.log2(1 - chance) if 0 < chance < 1 else 0.0
