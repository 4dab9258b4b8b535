"""`Monitor`: tell it each step of any agent, and it says when the agent is stuck, why, and what to try."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unstuck.core.errors import SetupError
from unstuck.metacog.consensus import is_vote
from unstuck.metacog.sentinel.effects import Effect, EffectReader, Observed
from unstuck.metacog.sentinel.learned import Learned
from unstuck.metacog.sentinel.observers import Extras
from unstuck.metacog.sentinel.patterns import PatternLimits
from unstuck.metacog.sentinel.reading import diagnose
from unstuck.metacog.sentinel.supervisor import DETECTORS, AlertPacing, StepAssessment, Supervisor
from unstuck.recovery.experiences import Adviser, Experience, Experiences
from unstuck.runs.journal import Journal

if TYPE_CHECKING:
    from unstuck.metacog.sentinel.models import AnomalyModel

# How many steps after an alert its advice is judged.
_TRIAL_STEPS = 5


@dataclass(frozen=True, slots=True)
class Alert:
    step: int
    detectors: list[str]
    diagnosis: str
    cause: str
    confidence: float
    evidence: list[str]
    advice: str
    cases: list[Experience]
    explanation: str

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        return self.explanation


class Monitor:
    def __init__(
        self,
        goal: str = "",
        *,
        model: str | Path | AnomalyModel | None = None,
        without: str | Iterable[str] = (),
        shadow: bool | Iterable[str] = (),
        journal: str | Path | None = None,
        db: str | Path | Experiences | None = None,
        deadline: float | None = None,
        limits: PatternLimits | None = None,
        manners: AlertPacing | None = None,
    ) -> None:
        """Detectors in `shadow` are journalled and have no vote; True shadows them all. `deadline` is in seconds."""
        learned = Learned(model, lstm="lstm" not in _names(without, ("lstm",), "without"))
        limits = limits or (
            PatternLimits(circling=learned.own_model.circling) if learned.own_model else PatternLimits()
        )
        shadowed = _names(DETECTORS if shadow is True else shadow or (), DETECTORS, "shadow")
        self.goal, self._journal, self._began = goal, Journal(journal) if journal else None, time.monotonic()
        self.supervisor = Supervisor(str(goal or ""), limits, manners or AlertPacing(), learned, shadowed, deadline)
        self.experiences, self._adviser = db if isinstance(db, Experiences) else _experiences(db), Adviser()
        # The last alert, what it was about, and the first thing done since that led somewhere new.
        self._open: tuple[Alert, str, str] | None = None
        self.verdict: StepAssessment | None = None
        # Whether what got the agent out of trouble is kept as a case.
        self.learns = True

    def observe(
        self,
        action: object,
        target: object = None,
        value: object = None,
        url: object = None,
        observation: object = None,
        state: object = None,
        error: object = None,
        *,
        confidence: float | None = None,
        tokens: int | None = None,
        seconds: float | None = None,
        overridden: bool = False,
        progress: bool = False,
    ) -> Alert | None:
        """One step. `url`, `observation` and `state` (any hash of the page) describe the page after the action."""
        step = _observed(action, target, value, url, observation, state, error)
        for name, number in (("confidence", confidence), ("tokens", tokens), ("seconds", seconds)):
            if isinstance(number, str):
                raise TypeError(f"`{name}` is a number, not {number!r}")
        extras = Extras(confidence, tokens, seconds, overridden, progress)
        verdict = self.verdict = self.supervisor.judge(step, extras, time.monotonic() - self._began)
        self._judge_advice(step, verdict)
        alert = self._explain(step, verdict) if verdict.alerts else None
        if alert:
            self._open = alert, _problem(step, alert.cause), ""
        if self._journal and (voters := [each.detector for each in verdict.signals if is_vote(each)]):
            kind = "alert" if alert else "held" if verdict.stuck else "shadow" if verdict.in_shadow else "advice"
            told = {"cause": alert.cause, "advice": alert.advice} if alert else {}
            self._journal.add(kind, step=self.supervisor.step, action=step.action[:80], detectors=voters, **told)
        return alert

    def _explain(self, step: Observed, verdict: StepAssessment) -> Alert:
        diagnosis, number = diagnose(step, verdict.effect), self.supervisor.step
        best, measures = diagnosis.best, list(dict.fromkeys(vote.measure for vote in verdict.votes))
        advice, cases = (
            self._adviser.advise(best.cause, best.family),
            self.experiences.similar(_problem(step, best.cause), 3, 0.4),
        )
        detectors = [vote.detector for vote in verdict.votes]
        sentences = [
            f"Stuck at step {number}, {f'{step.action} {step.target}'.strip()[:100]}: {'; '.join(measures)}",
            f"Noticed by {', '.join(detectors).replace('_', ' ')}",
            f"Diagnosis: {best.words} ({best.family.replace('_', ' ')}, {diagnosis.confidence:.0%} sure)",
            *(f"In a like case, this helped: {case.solution[:160]}" for case in cases[:1] if case.worked),
        ]
        evidence, explanation = (
            measures + [each.evidence for each in diagnosis.findings],
            ". ".join([*sentences, advice]),
        )
        return Alert(
            number,
            detectors,
            best.family,
            best.cause,
            round(diagnosis.confidence, 2),
            evidence,
            advice,
            cases,
            explanation,
        )

    def _judge_advice(self, step: Observed, verdict: StepAssessment) -> None:
        if not self._open:
            return
        alert, problem, way_out = self._open
        # What was typed is left out, as it may be a secret.
        way_out = way_out or (f"{step.action} {step.target}".strip()[:160] if verdict.effect.new else "")
        self._open = alert, problem, way_out
        if verdict.alerts or self.supervisor.step - alert.step >= _TRIAL_STEPS:
            self._open, helped = None, bool(way_out) and not verdict.stuck
            self._adviser.outcome(alert.advice, helped=helped)
            if helped and self.learns and not any(case.solution == way_out for case in alert.cases):
                self.experiences.add(problem, way_out, True)


def effects_of(goal: str, steps: Iterable[Mapping[str, object]]) -> list[Effect]:
    reader = EffectReader(goal)
    return [reader.read(_observed(*(step.get(field.name) for field in fields(Observed)))) for step in steps]


def _observed(*given: object) -> Observed:
    return Observed(*("" if each is None or each is False else str(each) for each in given))


def _problem(step: Observed, cause: str) -> str:
    return f"{cause.replace('_', ' ')}: {step.action[:60]} {step.target[:100]} at {step.url.partition('?')[0][:120]}"


def _names(given: str | Iterable[str], known: tuple[str, ...], argument: str) -> frozenset[str]:
    names = frozenset([given] if isinstance(given, str) else given)
    for name in sorted(names - set(known)):
        raise SetupError(f"`{name}` cannot be named here", f"Give any of: {', '.join(known)}.", argument)
    return names


def _experiences(db: str | Path | None) -> Experiences:
    if not db:
        return Experiences()
    from unstuck.recovery.storage.store import Store

    return Experiences(Store(db))
