"""Decides from the detectors' votes whether an agent is stuck, and limits how often it alerts."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection
from dataclasses import dataclass

from unstuck.core.incident import Signal
from unstuck.metacog.consensus import VoteCount, count_votes, is_vote
from unstuck.metacog.sentinel.effects import Effect, EffectReader, Observed
from unstuck.metacog.sentinel.learned import Learned
from unstuck.metacog.sentinel.observers import Extras, Observers
from unstuck.metacog.sentinel.patterns import PatternLimits, Patterns

DETECTORS = (
    *("state_invariance", "repetition", "progress", "z_score", "lstm", "isolation_forest"),
    *("overconfidence", "repeated_question", "overridden", "failures_running", "tokens", "deadline"),
)
# A repetition score that is too low to vote, but enough to confirm an observer's warning: two repeated steps.
_CONFIRMS_AN_OBSERVER = 0.3


@dataclass(frozen=True, slots=True)
class AlertPacing:
    """In steps: no alert before `dead_band` or for `cooldown` after one, and at most `most` alerts in `per`."""

    dead_band: int = 3
    cooldown: int = 5
    most: int = 4
    per: int = 50


@dataclass(frozen=True, slots=True)
class StepAssessment:
    effect: Effect
    # The votes that count, and every detector's signal.
    votes: tuple[Signal, ...]
    signals: tuple[Signal, ...]
    stuck: bool
    # Stuck, and the pacing allows an alert now.
    alerts: bool
    # It would be stuck, if the detectors in shadow mode counted.
    in_shadow: bool


class Supervisor:
    def __init__(
        self,
        goal: str,
        limits: PatternLimits,
        pacing: AlertPacing,
        learned: Learned,
        shadow: Collection[str],
        deadline: float | None,
    ) -> None:
        self.reader, self.patterns, self.pacing = EffectReader(goal), Patterns(limits), pacing
        self._learned, self._shadow, self._observers = learned, shadow, Observers(deadline)
        self._alerted_at: deque[int] = deque(maxlen=pacing.most)
        self.step = 0

    def judge(self, step: Observed, extras: Extras, elapsed: float) -> StepAssessment:
        self.step += 1
        effect = self.reader.read(step)
        self.patterns.take(effect, is_progress=extras.progress)
        self._learned.take(effect)
        breakers, warnings = self._observers.read(step, effect, extras, elapsed)
        rules = self.patterns.signals()
        # The models learned from short scripts, so they run only when there is no progress.
        signals = (*breakers, *rules, *warnings, *(self._learned.signals() if is_vote(rules[2]) else ()))
        count = count_votes(signals, self._shadow)
        stuck = self._is_stuck(count, breakers, rules)
        alerts = stuck and self._may_alert()
        if alerts:
            self._alerted_at.append(self.step)
        in_shadow = not stuck and self._is_stuck(count.with_shadowed(), breakers, rules)
        return StepAssessment(effect, count.votes, signals, stuck, alerts, in_shadow)

    def _is_stuck(self, count: VoteCount, breakers: Collection[Signal], rules: tuple[Signal, ...]) -> bool:
        if any(vote in breakers for vote in count.votes):
            return True
        observers = count.families - {rule.detector for rule in rules}
        confirmed = bool(observers) and rules[1].score >= _CONFIRMS_AN_OBSERVER and "repetition" not in self._shadow
        return self.step >= self.pacing.dead_band and (count.has_quorum or confirmed)

    def _may_alert(self) -> bool:
        earlier, pacing = self._alerted_at, self.pacing
        cooling = bool(earlier) and self.step - earlier[-1] <= pacing.cooldown
        return not cooling and (len(earlier) < pacing.most or self.step - earlier[0] >= pacing.per)
