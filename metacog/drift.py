"""CUSUM across runs: a step that grows slower, or needs recovery more often, before it breaks."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

_BASELINE_RUNS = 5
# In standard deviations of the log duration: the slack, the cap on one run's share, and the alert threshold.
_SLACK, _CLIP, _TOO_SLOW = 0.5, 3.0, 6.0
_MIN_SPREAD = 0.3
_RATE_SLACK, _TOO_OFTEN = 0.25, 2.0
# Added to each duration, so that 20 ms becoming 60 ms is not reported.
_FLOOR = 0.25


@dataclass(frozen=True, slots=True)
class Chart:
    """One step's baseline from its first runs, and its cumulative sums for duration and incidents since then."""

    runs: int = 0
    mean: float = 0.0
    squares: float = 0.0
    rate: float = 0.0
    slower: float = 0.0
    oftener: float = 0.0

    def after(self, seconds: float, troubled: float) -> Chart:
        """`troubled` is the share of the step's executions in this run that had an incident."""
        value, runs = math.log(seconds + _FLOOR), self.runs + 1
        if runs <= _BASELINE_RUNS:
            mean = self.mean + (value - self.mean) / runs
            return Chart(
                runs,
                mean,
                self.squares + (value - self.mean) * (value - mean),
                self.rate + (troubled - self.rate) / runs,
            )
        spread = max(_MIN_SPREAD, math.sqrt(self.squares / (_BASELINE_RUNS - 1)))
        # Time spent on recovery counts toward the incident sum, and not the duration sum.
        z = 0.0 if troubled > self.rate else max(-_CLIP, min(_CLIP, (value - self.mean) / spread))
        # Each sum is capped, so that the alert clears soon after the step is back to normal.
        slower = min(_TOO_SLOW + 0.4, max(0.0, self.slower + z - _SLACK))
        oftener = min(_TOO_OFTEN + 0.2, max(0.0, self.oftener + troubled - self.rate - _RATE_SLACK))
        return replace(self, runs=runs, slower=slower, oftener=oftener)

    def drift(self, seconds: float) -> str:
        if self.oftener >= _TOO_OFTEN:
            return f"it keeps needing recovery, where at first {self.rate:.0%} of its runs did"
        if self.slower >= _TOO_SLOW:
            return f"it has grown slower: {seconds:.1f} s, where {math.exp(self.mean) - _FLOOR:.1f} s was usual"
        return ""
