"""Detectors over a window of the trace. Each scores 1 or more when the run looks stuck."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from itertools import takewhile

from unstuck.core.incident import Signal
from unstuck.core.trace import Event, State

# Of 64 bits, a rotating ad changes about 6 and a modal about 20.
_PHASH_NOISE = 8
_SAME_TEXT = 0.9


def overlap(one: State, other: State) -> float:
    """The share of their lines that two states have in common, estimated from their sketches."""
    ours, theirs = set(one.sketch), set(other.sketch)
    return len(ours & theirs) / len(ours | theirs) if ours or theirs else 1.0


def alike(one: State, other: State) -> bool:
    """Compares by DOM, or by screenshot hash if both have one, since that also sees changes on a canvas."""
    if one.phash is not None and other.phash is not None:
        return (one.phash ^ other.phash).bit_count() <= _PHASH_NOISE and overlap(one, other) >= 0.5
    return one.digest == other.digest or (one.url == other.url and overlap(one, other) >= _SAME_TEXT)


def state_invariance(stall: Sequence[Event]) -> Signal:
    """Votes when the page has not changed, or has returned to an earlier state."""
    now = stall[-1].after
    earlier = [stall[0].before, *(event.after for event in stall[:-1])]
    same = sum(alike(state, now) for state in earlier)
    return Signal("state_invariance", same / 2, f"the page was the same in {same + 1} snapshots")


def repetition(stall: Sequence[Event]) -> Signal:
    last = stall[-1]
    key = (last.action, last.target, last.symptom)
    run = len(list(takewhile(lambda event: (event.action, event.target, event.symptom) == key, reversed(stall))))
    return Signal("repetition", run / 2, f"the same attempt failed {run} times in a row")


class Pace:
    """A moving z-score of the time to finish a step, on a log scale."""

    def __init__(self) -> None:
        self._logs: deque[float] = deque(maxlen=30)

    def learn(self, seconds: float) -> None:
        self._logs.append(math.log(seconds + 0.01))

    def read(self, seconds: float) -> Signal:
        if len(self._logs) < 3:
            return Signal("z_score", 0.0, "too few steps to compare with")
        mean = sum(self._logs) / len(self._logs)
        spread = max(0.5, math.sqrt(sum((each - mean) ** 2 for each in self._logs) / len(self._logs)))
        z = (math.log(seconds + 0.01) - mean) / spread
        return Signal("z_score", max(0.0, z / 3), f"the step is {z:.1f} deviations slower than the last ones")


def progress(window: Sequence[Event]) -> Signal:
    """Votes when none of three measures shows progress, or only one does in a long window."""
    first, last = window[0], window[-1]
    known = {line for event in window[:-1] for line in event.after.sketch} | set(first.before.sketch)
    flat = {
        "no new information": not set(last.after.sketch) - known,
        "no nearer to the goal": last.proximity <= max((event.proximity for event in window[:-1]), default=1.0),
        "no subgoal done": all(event.symptom for event in window),
    }
    stalled = [description for description, is_flat in flat.items() if is_flat]
    needed = 2 if len(window) >= 6 else 3
    return Signal("progress", len(stalled) / needed * min(1, len(window) / 2), ", ".join(stalled))
