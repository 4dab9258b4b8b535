"""The rule-based detectors over a stream of effects."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from operator import itemgetter

from unstuck.core.incident import Signal
from unstuck.metacog.sentinel.effects import Effect

_DECAY = 0.93
_LONGEST_CYCLE = 12


@dataclass(frozen=True, slots=True)
class PatternLimits:
    """The thresholds at which the rule-based detectors vote."""

    # Consecutive steps that repeat an action and reach the page it reached before.
    retraced: float = 6
    # Consecutive steps that reach no new page, whatever the actions.
    stale: float = 9
    # Consecutive steps that enter nothing, come no nearer to the goal and follow no routine.
    aimless: float = 12
    # Recent steps outside a routine, plus the returns to an earlier page among them. Steps alone never reach it.
    circling: float = 15


class Patterns:
    def __init__(self, limits: PatternLimits) -> None:
        self.limits = limits
        self._shapes: deque[tuple[bool, ...]] = deque(maxlen=2 * _LONGEST_CYCLE)
        self._cycles = [0] * (_LONGEST_CYCLE + 1)
        self.retraced = self.stale = self.aimless = self.effort = self.returns = 0.0

    def take(self, effect: Effect, *, is_progress: bool = False) -> None:
        """`is_progress` means that the caller reported progress for this step."""
        routine = self._is_routine(effect) or is_progress
        # A step with no action counts half: it changed nothing, and is often simply retried.
        weight = 0.0 if routine else 0.5 if effect.kind == "none" else 1.0
        self.retraced = self.retraced + weight if effect.retraced and not is_progress else 0.0
        self.stale = self.stale + weight if not effect.new and not is_progress else 0.0
        purposeful = (
            routine or effect.nearer or (effect.habitual and effect.new) or effect.kind not in ("click", "navigate")
        )
        self.aimless = 0.0 if purposeful else self.aimless + 1
        self.effort = self.effort * _DECAY + weight
        self.returns = self.returns * _DECAY + weight * effect.back

    def signals(self) -> tuple[Signal, Signal, Signal]:
        """State invariance, repetition and progress. Circling counts toward both the first and the last."""
        limits, circling = self.limits, (self.effort + self.returns) / self.limits.circling
        retraced, stale = self.retraced / limits.retraced, self.stale / limits.stale
        invariance = max(
            (max(retraced, stale), f"the last {self.stale:.0f} steps reached no new page"),
            (circling, f"{self.returns / max(self.effort, 1):.0%} of recent steps led back to an earlier page"),
            key=itemgetter(0),
        )
        stalled = max(
            (max(stale, circling), "many steps were taken, and few reached a new page"),
            (self.aimless / limits.aimless, f"{self.aimless:.0f} steps in a row came no nearer to the goal"),
            key=itemgetter(0),
        )
        again = f"the last {self.retraced:.0f} actions had been taken before, with the same result"
        return (
            Signal("state_invariance", *invariance),
            Signal("repetition", retraced, again),
            Signal("progress", *stalled),
        )

    def _is_routine(self, effect: Effect) -> bool:
        """Whether the steps form a regular cycle that reaches a new page each time, as in pagination."""
        shapes, shape = self._shapes, (effect.new, effect.habitual, effect.still, effect.retraced, effect.url_back)
        shapes.append(shape)
        found, has_new, has_repeat = False, False, False
        for period in range(1, min(_LONGEST_CYCLE, len(shapes) - 1) + 1):
            self._cycles[period] = matched = self._cycles[period] + 1 if shapes[-1 - period] == shape else 0
            has_new, has_repeat = has_new or shapes[-period][0], has_repeat or shapes[-period][1]
            needed = period if period > 4 else max(2 * period, 6 - period)
            found = found or (has_new and has_repeat and matched >= needed)
        return found
