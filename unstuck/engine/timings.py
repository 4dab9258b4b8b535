"""Feeds each run's timings to the drift charts, and reports the steps that have drifted."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from unstuck.agent.goal import Goal
from unstuck.core.safety.gate import origin_of
from unstuck.metacog.drift import Chart
from unstuck.recovery.storage.charts import Key, Numbers, update_charts

if TYPE_CHECKING:
    from unstuck.engine.run import Run


@dataclass(slots=True)
class _Tally:
    step: int
    times: int = 0
    seconds: float = 0.0
    troubled: int = 0


class Timings:
    def __init__(self) -> None:
        self._tallies: dict[Key, _Tally] = {}

    def add(self, goal: Goal, seconds: float, *, troubled: bool) -> None:
        if goal.key and goal.step.verb != "wait":
            tally = self._tallies.setdefault((origin_of(goal.view.url), goal.key), _Tally(goal.number))
            tally.times, tally.seconds, tally.troubled = (
                tally.times + 1,
                tally.seconds + seconds,
                tally.troubled + troubled,
            )

    def report(self, run: Run) -> list[dict[str, Any]]:
        drifts: list[dict[str, Any]] = []

        def change(key: Key, numbers: Numbers) -> Numbers:
            tally, stored = self._tallies[key], dict[str, Any](numbers)
            chart = Chart(**stored).after(seconds := tally.seconds / tally.times, tally.troubled / tally.times)
            if words := chart.drift(seconds):
                drifts.append({"step": tally.step, "action": key[1], "drift": words})
            return asdict(chart)

        if self._tallies and run.learns:
            update_charts(run.store, self._tallies, change)
        for drift in drifts:
            run.record.add("drift", **drift)
        return drifts
