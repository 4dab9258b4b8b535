"""Watches the trace, and raises an alarm when detectors agree or a hard limit is reached."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Collection

from unstuck.core.incident import Alarm, Signal
from unstuck.core.policy import Policy
from unstuck.core.trace import Event, Symptom
from unstuck.metacog import detectors
from unstuck.metacog.consensus import QUORUM, count_votes
from unstuck.metacog.sentinel.effects import EffectReader, Observed
from unstuck.metacog.sentinel.learned import Learned

_WINDOW = 8
_IDLE_PATIENCE = 0.5
_LONGEST_ATTEMPT = 0.35
_WAITING = (Symptom.BUSY, Symptom.WRITE_PENDING)


class StepMonitor:
    """Watches the attempts at one step after another."""

    def __init__(self, policy: Policy, learned: Learned | None = None, shadow: Collection[str] = ()) -> None:
        self._policy, self._learned, self._shadow, self._reader = policy, learned or Learned(), shadow, EffectReader()
        # The detectors in shadow mode whose votes would have raised an alarm at the last event.
        self.in_shadow: list[str] = []
        self._pace = detectors.Pace()
        self._stall: deque[Event] = deque(maxlen=_WINDOW)
        self._spent = self._quiet_for = self._worked = 0.0
        self._failures = 0
        # Every detector's last signal, including those below the threshold.
        self.signals: tuple[Signal, ...] = ()

    def reset(self) -> None:
        """Forgets the failed attempts, because a new step began or recovery changed the page."""
        self._stall.clear()
        self._spent = self._quiet_for = 0.0
        self._failures = 0

    def observe(self, event: Event, *, patience: float | None = None, overdue: bool = False) -> Alarm | None:
        """Takes one attempt at a step. `patience` overrides how long the policy lets a healthy wait last."""
        if event.working and not (event.definite or overdue):
            self.reset()
            self._worked, self.in_shadow, self.signals = self._worked + event.seconds, [], ()
            return None
        self._record(event)
        if event.symptom is None:
            self._pace.learn(self._spent + self._worked)
            self._worked = 0.0
            self.reset()
            self.signals = ()
            return None
        self._record_failure(event)
        may_warn = not (event.definite or overdue or self._in_dead_band(event, patience))
        self.signals = self._read_detectors(ask_models=may_warn)
        count = count_votes(self.signals, self._shadow)
        if event.definite:
            return Alarm((Signal("plain_failure", 1, event.seen), *count.votes))
        if overdue:
            return Alarm((Signal("deadline", 1, "the step timed out"), *count.votes))
        if not may_warn:
            return None
        if count.has_quorum:
            return Alarm(count.votes)
        if count.with_shadowed().has_quorum:
            self.in_shadow = [vote.detector for vote in count.shadowed]
        if self._failures >= self._policy.failures_running:
            return Alarm((Signal("failures_running", 1, f"{self._failures} failures in a row"), *count.votes))
        return None

    def _record(self, event: Event) -> None:
        self._spent, self.in_shadow = self._spent + event.seconds, []
        if event.symptom not in _WAITING:
            step = Observed(event.action, event.target, url=event.after.url, state=event.after.digest, error=event.seen)
            self._learned.take(self._reader.read(step))

    def _record_failure(self, event: Event) -> None:
        if self._stall and self._stall[-1].symptom in _WAITING and event.symptom not in _WAITING:
            self._quiet_for = 0.0
        # An attempt that ran over was held up by a busy page or machine, which is no time in which nothing happened.
        self._quiet_for += min(event.seconds, _LONGEST_ATTEMPT)
        self._failures += 1
        self._stall.append(event)

    def _read_detectors(self, *, ask_models: bool) -> tuple[Signal, ...]:
        stall = list(self._stall)
        signals = [detectors.state_invariance(stall), detectors.repetition(stall), self._pace.read(self._spent)]
        progress = detectors.progress(stall)
        # The models cost a numpy import, so they run only when their vote could decide.
        if ask_models and (self._shadow or len(count_votes([*signals, progress]).families) == QUORUM - 1):
            signals += self._learned.signals()
        return (*signals, progress)

    def _in_dead_band(self, event: Event, patience: float | None) -> bool:
        # If the page has no pending request or timer, waiting cannot help.
        if event.after.idle and event.before.idle and event.symptom not in _WAITING:
            return self._quiet_for < min(_IDLE_PATIENCE, patience or _IDLE_PATIENCE)
        if event.after.busy or event.symptom in _WAITING:
            return self._spent < max(patience or 0, self._policy.busy_patience)
        return self._quiet_for < (self._policy.patience if patience is None else patience)


class LoopMonitor:
    """Watches the rounds of one `repeat … until`."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._visits: Counter[str] = Counter()
        self._rounds = self._stale_rounds = 0
        self._stale_seconds = 0.0

    def observe(self, event: Event) -> Alarm | None:
        self._rounds += 1
        self._visits[event.before.digest] = self._visits[event.before.digest] or 1
        self._visits[event.after.digest] += 1
        visits = self._visits[event.after.digest]
        self._stale_rounds = self._stale_rounds + 1 if visits > 1 else 0
        self._stale_seconds = self._stale_seconds + event.seconds if visits > 1 else 0.0
        if self._rounds >= self._policy.loop_rounds:
            return Alarm((Signal("deadline", 1, f"{self._rounds} rounds is the most that the policy allows"),))
        # A loop that only reads may be polling for a job. One that writes, or sends no request, is not.
        polling = event.asked and not event.wrote and self._stale_seconds < self._policy.loop_patience
        if self._stale_rounds < 3 or polling:
            return None
        return Alarm(
            (
                Signal("state_invariance", visits / 2, f"the page has been in this state {visits} times"),
                Signal("progress", 1, f"{self._stale_rounds} rounds brought nothing new"),
            )
        )
