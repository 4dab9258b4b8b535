"""Feeds each run's timings to the drift charts, and reports the steps that have drifted."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

from unstuck.agent.progress import Progress
from unstuck.core.safety.gate import origin_of
from unstuck.metacog.drift import Chart
from unstuck.recovery.storage.charts import Key, Numbers, update_charts
from unstuck.recovery.storage.store import Store


@dataclass(slots=True)
class _Tally:
    step: int
    times: int = 0
    seconds: float = 0.0
    troubled: int = 0


class Timings:
    def __init__(self) -> None:
        self._tallies: dict[Key, _Tally] = {}

    def add(self, progress: Progress, seconds: float, *, troubled: bool) -> None:
        if progress.goal.key and not progress.traits.pauses:
            key = (origin_of(progress.view.url), progress.goal.key)
            tally = self._tallies.setdefault(key, _Tally(progress.goal.number))
            tally.times += 1
            tally.seconds += seconds
            tally.troubled += troubled

    def update_charts(self, store: Store) -> list[dict[str, Any]]:
        drifts: list[dict[str, Any]] = []

        def change(key: Key, numbers: Numbers) -> Numbers:
            tally, stored = self._tallies[key], dict[str, Any](numbers)
            chart = Chart(**stored).after(seconds := tally.seconds / tally.times, tally.troubled / tally.times)
            if words := chart.drift(seconds):
                drifts.append({"step": tally.step, "action": key[1], "drift": words})
            return asdict(chart)

        if self._tallies:
            update_charts(store, self._tallies, change)
        return drifts
