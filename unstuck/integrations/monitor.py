"""`Monitor`: takes any agent's steps, and reports when the agent is stuck, why, and what to try."""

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

# Advice is scored this many steps after its alert.
_TRIAL_STEPS = 5


@dataclass(frozen=True, slots=True)
class Alert:
    """A report that an agent is stuck, as returned by `Monitor.observe`. `str(alert)` is its explanation.

    Attributes:
        step: The step that raised it, counted from 1.
        detectors: The names of the detectors that voted for it.
        diagnosis: The family of the likeliest cause.
        cause: The likeliest cause.
        confidence: Confidence in the diagnosis, from 0 to 1. It is not calibrated.
        evidence: What the detectors measured, then what the diagnosis found.
        advice: What to try next, worded for the agent's prompt.
        cases: Up to three similar past problems, with what was tried for them.
        explanation: The above as one paragraph.

    Example:
        ```python
        if alert := monitor.observe("click", "Continue", url="/basket"):
            print(alert.step, alert.diagnosis, alert.advice)
        ```
    """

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
        """Convert the alert to plain data.

        Returns:
            A JSON-serialisable dict with one key for each attribute.
        """
        return asdict(self)

    def __str__(self) -> str:
        return self.explanation


class Monitor:
    """Detects when an agent is stuck, from the steps that you report. It needs no browser or language model.

    Use one monitor for each run of the agent.

    Args:
        goal: What the agent is trying to do. Pages are compared with its words to measure progress.
        model: A model file from `unstuck train`. Defaults to the bundled model.
        without: `"lstm"` leaves the autoencoder out.
        shadow: Names of detectors whose votes are journalled but not counted, or `True` for all of them.
        journal: A JSON Lines file to which every anomaly is appended, whether or not it raised an alert.
        db: Path or URL of a database in which to keep cases. Without one, they last as long as the monitor.
        deadline: Seconds, from the monitor's creation, after which it alerts.
        limits: Thresholds for the rule-based detectors.
        manners: Limits on how early and how often to alert.

    Raises:
        SetupError: `without` or `shadow` has an unknown name, or the model file or the database is unusable.

    Example:
        ```python
        from unstuck import Monitor

        monitor = Monitor(goal="Download the March invoices")
        for _ in range(7):
            alert = monitor.observe("click", "Continue", url="/basket", observation="Your basket")
        print(alert.diagnosis, alert.advice)
        ```
    """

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
        learned = Learned(model, lstm="lstm" not in _names(without, ("lstm",), "without"))
        limits = limits or (
            PatternLimits(circling=learned.own_model.circling) if learned.own_model else PatternLimits()
        )
        shadowed = _names(DETECTORS if shadow is True else shadow or (), DETECTORS, "shadow")
        self.goal, self._journal, self._began = goal, Journal(journal) if journal else None, time.monotonic()
        self.supervisor = Supervisor(str(goal or ""), limits, manners or AlertPacing(), learned, shadowed, deadline)
        self.experiences, self._adviser = db if isinstance(db, Experiences) else _experiences(db), Adviser()
        # The last alert, its problem description, and the first action since then that reached a new page.
        self._last_alert: tuple[Alert, str, str] | None = None
        self.verdict: StepAssessment | None = None
        # Whether to store the action that got the agent unstuck as a case.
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
        """Report one step of the agent. Only `action` is required, and the first seven arguments are read as text.

        Args:
            action: What the agent did, such as `"click"`.
            target: The element that it acted on.
            value: What it typed or selected.
            url: The page's URL after the action.
            observation: The page's text after the action.
            state: Any hash of the page after the action.
            error: The error that the action raised, if any.
            confidence: The agent's confidence in the action, from 0 to 1.
            tokens: How many tokens the step used.
            seconds: How long the step took.
            overridden: Whether a person changed or undid the agent's choice.
            progress: Whether the agent knows that the step made progress, even if the page looks the same.

        Returns:
            An `Alert` if the agent is stuck, otherwise `None`. Alerts are rate-limited, so a stuck agent does not get
            one at every step.

        Raises:
            TypeError: `confidence`, `tokens` or `seconds` is a string.
            SetupError: The journal cannot be written.

        Example:
            ```python
            alert = monitor.observe("fill", "Email", "ada@example.org", url=page.url, observation=text)
            if alert:
                messages.append({"role": "user", "content": alert.advice})
            ```
        """
        step = _observed(action, target, value, url, observation, state, error)
        for name, number in (("confidence", confidence), ("tokens", tokens), ("seconds", seconds)):
            if isinstance(number, str):
                raise TypeError(f"`{name}` is a number, not {number!r}")
        extras = Extras(confidence, tokens, seconds, overridden, progress)
        verdict = self.verdict = self.supervisor.judge(step, extras, time.monotonic() - self._began)
        self._score_advice(step, verdict)
        alert = self._explain(step, verdict) if verdict.alerts else None
        if alert:
            self._last_alert = alert, _problem(step, alert.cause), ""
        if self._journal and (voters := [each.detector for each in verdict.signals if is_vote(each)]):
            kind = "alert" if alert else "held" if verdict.stuck else "shadow" if verdict.in_shadow else "advice"
            details = {"cause": alert.cause, "advice": alert.advice} if alert else {}
            self._journal.add(kind, step=self.supervisor.step, action=step.action[:80], detectors=voters, **details)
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
            *(f"In a similar case, this helped: {case.solution[:160]}" for case in cases[:1] if case.worked),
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

    def _score_advice(self, step: Observed, verdict: StepAssessment) -> None:
        if not self._last_alert:
            return
        alert, problem, solution = self._last_alert
        # What was typed is left out, as it may be a secret.
        solution = solution or (f"{step.action} {step.target}".strip()[:160] if verdict.effect.new else "")
        self._last_alert = alert, problem, solution
        if verdict.alerts or self.supervisor.step - alert.step >= _TRIAL_STEPS:
            self._last_alert, helped = None, bool(solution) and not verdict.stuck
            self._adviser.outcome(alert.advice, helped=helped)
            if helped and self.learns and not any(case.solution == solution for case in alert.cases):
                self.experiences.add(problem, solution, True)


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
