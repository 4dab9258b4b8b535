"""Measures the steps of a run, for its job's baseline."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from unstuck.agent.progress import Progress
from unstuck.agent.world import World
from unstuck.core.incident import Incident
from unstuck.core.safety.gate import origin_of
from unstuck.core.safety.outgoing import path_pattern
from unstuck.metacog.baseline.nights import PHASH, StepTrace
from unstuck.metacog.detectors import overlap
from unstuck.recovery.strategies import strategies

_MOST_MARKS = 30
# In fewer rows than this, a column may hold one value by chance.
_ROWS_TO_JUDGE_COLUMNS = 5


@dataclass(slots=True)
class _StepTotals:
    number: int
    # How many rounds each amount was measured in, and its sum over them.
    rounds: Counter[str] = field(default_factory=Counter)
    sums: dict[str, float] = field(default_factory=lambda: defaultdict(int))
    marks: dict[str, set[str]] = field(default_factory=dict)
    longest: float | None = None
    was_recovered: bool = False

    def add(self, amounts: Mapping[str, float], marks: Mapping[str, Iterable[str]]) -> None:
        for name, value in amounts.items():
            self.rounds[name] += 1
            self.sums[name] += value
        for kind, items in marks.items():
            if len(known := self.marks.setdefault(kind, set())) < _MOST_MARKS:
                known.update(items)

    def trace(self) -> StepTrace:
        means = {
            name: self.sums[name] if rounds == 1 else self.sums[name] / rounds for name, rounds in self.rounds.items()
        }
        amounts = {name: round(value, 3) for name, value in means.items()}
        return StepTrace(
            self.number, amounts, {kind: sorted(items) for kind, items in self.marks.items()}, self.longest
        )


class NightRecorder:
    def __init__(self, world: World) -> None:
        self._world, self._totals = world, dict[str, _StepTotals]()
        self._mark, self._lost = 0, set[str]()
        world.session.network.on_lost = self._note_lost

    def add(self, progress: Progress, seconds: float, incidents: Sequence[Incident]) -> None:
        """Takes a step that is done, and its incidents."""
        if not progress.goal.key:
            return
        totals = self._totals.setdefault(progress.goal.key, _StepTotals(progress.goal.number))
        trials = [trial for each in incidents for trial in each.tried]
        if all(_is_wait(each.strategy) for each in trials if each.worked):
            totals.longest = round(max(seconds, totals.longest or 0.001), 3)
        if all(_is_wait(each.strategy) for each in trials):
            self._add_activity(totals, progress, seconds)
        else:
            # What recovery did has been reported, and says nothing of the step's normal ways.
            totals.was_recovered = True
        if progress.traits.outputs and progress.value is not None:
            _add_reading(totals, progress)
        elif progress.traits.pictures and PHASH not in totals.rounds:
            totals.add(progress.value, {})
        self._mark, self._lost = self._world.session.network.count, set()

    def traces(self, writes: Sequence[Mapping[str, Any]]) -> dict[str, StepTrace]:
        """`writes` are those of the result."""
        sent = defaultdict[int, list[str]](list)
        for write in writes:
            if write["fate"] not in ("held", "retryable"):
                sent[write["step"]].append(f"{write['method']} {_pattern(write['address'])}")
        for totals in self._totals.values():
            if not totals.was_recovered:
                totals.add(
                    {"writes": len(sent[totals.number]) / totals.rounds["requests"]}, {"write": sent[totals.number]}
                )
        return {key: totals.trace() for key, totals in self._totals.items()}

    def _add_activity(self, totals: _StepTotals, progress: Progress, seconds: float) -> None:
        world, view = self._world, progress.view
        requests = [
            each for each in world.session.network.since(self._mark) if each.kind != "noise" and not each.polled
        ]
        loads = [each.url for each in requests if each.document and origin_of(each.url) in world.gate.origins]
        amounts: dict[str, float] = {"requests": len(requests), "loads": len(loads)}
        if not progress.traits.pauses:
            amounts["seconds"] = seconds
        # Any other step may end at a moment of chance, while its page is still fetching what it will show.
        if view.doc and (progress.step.expect or progress.traits.outputs or progress.traits.pictures):
            amounts |= {"text": view.size, "styles": view.styles}
            if progress.dispatch and progress.made.before.doc and not progress.made.before.busy:
                amounts["change"] = 1 - overlap(progress.made.before.state, view.state)
        pages = {_pattern(url) for url in (*loads, view.url) if url.startswith("http")}
        totals.add(amounts, {"page": pages, "lost": self._lost})

    def _note_lost(self, url: str, resource: str) -> None:
        """Other sites' adverts come and go, but a page may well take its styles from one."""
        if len(self._lost) < _MOST_MARKS and (resource == "stylesheet" or origin_of(url) in self._world.gate.origins):
            self._lost.add(_pattern(url))


def _is_wait(strategy: str) -> bool:
    return strategy in strategies() and strategies()[strategy].waits


def _add_reading(totals: _StepTotals, progress: Progress) -> None:
    value = progress.value
    if not isinstance(value, list):
        totals.add({"characters": len(str(value))}, _column_marks({progress.step.name or "": [value]}))
        return
    totals.add({"rows": len(value)}, {})
    if progress.goal.listing:
        # The pages of a list add up to one reading.
        totals.rounds["rows"] = 1
    if len(value) >= _ROWS_TO_JUDGE_COLUMNS and isinstance(value[0], Mapping):
        totals.add({}, _column_marks({name: [row.get(name) for row in value] for name in value[0]}))


def _column_marks(columns: Mapping[str, Sequence[object]]) -> dict[str, list[str]]:
    """No value is kept. A column that is neither of two opposites has neither mark."""
    marks: dict[str, list[str]] = {"uniform": [], "mixed": [], "filled": [], "empty": []}
    for name, cells in columns.items():
        counts = Counter(str(cell or "").strip() for cell in cells)
        commonest, blank = max(counts.values()) / len(cells), counts[""] / len(cells)
        found = {"uniform": commonest == 1, "mixed": commonest < 0.8, "filled": blank < 0.5, "empty": blank == 1}
        for kind in filter(found.get, found):
            marks[kind].append(name)
    return marks


def _pattern(url: str) -> str:
    """The path, and a single-page app's route, without the parts that look like ids."""
    parts = urlsplit(url)
    route = f"#{parts.fragment.partition('?')[0]}" if parts.fragment.startswith(("/", "!/")) else ""
    return "/".join(map(path_pattern, f"{parts.path}{route}".split("/")))[:200]
