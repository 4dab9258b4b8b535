"""Detectors that watch an agent's confidence, its interaction with people, and its time and token use."""

from __future__ import annotations

import re
from collections import deque
from dataclasses import dataclass
from statistics import median

from unstuck.core.incident import Signal
from unstuck.metacog.detectors import Pace
from unstuck.metacog.sentinel.effects import Effect, Observed

_RECENT = 10
_HIGH_CONFIDENCE = 0.8
_ASKS = re.compile(r"ask|question|clarif|request_(help|input)", re.IGNORECASE)
_MAX_CONSECUTIVE_FAILURES = 5
_TOKEN_FACTOR = 10


@dataclass(frozen=True, slots=True)
class Extras:
    """Optional data that an agent reports with a step."""

    confidence: float | None = None
    tokens: int | None = None
    seconds: float | None = None
    # A person changed or undid the agent's choice.
    overridden: bool = False
    # The agent knows that this step made progress.
    progress: bool = False


class Observers:
    def __init__(self, deadline: float | None) -> None:
        self._deadline, self._pace, self._failures = deadline, Pace(), 0
        self._sure_and_wrong, self._asked_again, self._overridden = (deque[bool](maxlen=_RECENT) for _ in range(3))
        self._tokens: deque[int] = deque(maxlen=20)

    def read(self, step: Observed, effect: Effect, extras: Extras, elapsed: float) -> tuple[list[Signal], list[Signal]]:
        """Returns the circuit breakers, which alert on their own, and the warnings, which need another vote."""
        self._sure_and_wrong.append((extras.confidence or 0) >= _HIGH_CONFIDENCE and not effect.new)
        self._asked_again.append(effect.repeated and bool(_ASKS.search(step.action[:40])))
        self._overridden.append(extras.overridden)
        wrong, asked, overridden = sum(self._sure_and_wrong), sum(self._asked_again), sum(self._overridden)
        warnings = [
            Signal("overconfidence", wrong / 3, f"{wrong} recent steps had high confidence and reached no new page"),
            Signal("repeated_question", asked / 2, f"the same question was asked {asked + 1} times"),
            Signal("overridden", overridden / 2, f"a person overrode {overridden} recent steps"),
        ]
        if extras.seconds is not None and extras.seconds >= 0:
            warnings.append(self._pace.read(extras.seconds))
            self._pace.learn(extras.seconds)
        return self._breakers(effect, extras, elapsed), warnings

    def _breakers(self, effect: Effect, extras: Extras, elapsed: float) -> list[Signal]:
        self._failures = self._failures + (effect.kind != "none") if effect.failed else 0
        breakers = [
            Signal(
                "failures_running", self._failures / _MAX_CONSECUTIVE_FAILURES, f"{self._failures} failures in a row"
            )
        ]
        if extras.tokens:
            usual = median(self._tokens) if len(self._tokens) >= 3 else 0
            breakers.append(
                Signal(
                    "tokens",
                    usual and extras.tokens / usual / _TOKEN_FACTOR,
                    f"the step used {extras.tokens} tokens, where {usual:.0f} are usual",
                )
            )
            self._tokens.append(extras.tokens)
        if self._deadline:
            breakers.append(
                Signal("deadline", elapsed / self._deadline, f"the deadline of {self._deadline:g} s has passed")
            )
        return breakers
