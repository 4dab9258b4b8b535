"""What the engine's parts share during one run, and what they ask of the layers above them."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, Protocol

from unstuck.agent.progress import Progress
from unstuck.agent.tactics.remedy import Tactic
from unstuck.agent.verify.held import SentByHand
from unstuck.agent.world import World
from unstuck.core.incident import Incident
from unstuck.core.items import ItemScope, WorkItem
from unstuck.core.ports import Question
from unstuck.engine.belief_tracker import BeliefTracker
from unstuck.engine.chores import Chores
from unstuck.engine.kept_login import KeptLogin
from unstuck.engine.night_recorder import NightRecorder
from unstuck.engine.screenshots import Screenshots
from unstuck.engine.step_log import StepLog
from unstuck.engine.timings import Timings
from unstuck.metacog.baseline.normal import Baseline
from unstuck.metacog.monitor import StepMonitor
from unstuck.options import Options
from unstuck.recovery.cases import CaseBase
from unstuck.recovery.storage.items import StoredItems
from unstuck.recovery.storage.store import Store
from unstuck.runs.record import Record
from unstuck.tasks.keys import ItemInputs


class Stuck(Exception):
    """Recovery has nothing more to try for a step."""

    def __init__(self, incident: Incident) -> None:
        super().__init__(incident.seen)
        self.incident = incident


class QuestionChannel(Protocol):
    # The last question, if nobody answered it in time.
    unanswered: Question | None

    @property
    def is_staffed(self) -> bool: ...

    async def ask(self, question: Question) -> str | None: ...

    def was_told_to_skip(self, key: str) -> bool: ...

    def about_an_item(self) -> AbstractContextManager[None]: ...


class Escalation(Protocol):
    """Where a step goes when recovery has nothing left. Its methods raise Stop when nobody gets it done."""

    async def resolve(self, run: Run, progress: Progress, incident: Incident) -> bool:
        """True when the step is done, and False when it is skipped."""

    async def delegate(self, run: Run, progress: Progress, incident: Incident) -> None:
        """For an outcome that only a person can now bring about."""

    async def is_done_by_hand(self, run: Run, progress: Progress, sent: SentByHand) -> bool:
        """Whether the person's write was this step's."""


@dataclass(slots=True)
class Run:
    world: World
    options: Options
    record: Record
    store: Store
    cases: CaseBase
    monitor: StepMonitor
    tracker: BeliefTracker
    names: dict[str, object]
    questions: QuestionChannel
    escalation: Escalation
    screenshots: Screenshots
    step_log: StepLog
    kept_login: KeptLogin
    baseline: Baseline
    night: NightRecorder
    job: str
    scope: ItemScope
    inputs: ItemInputs
    stored_items: StoredItems
    # The tactic for each strategy of `recovery/strategies.toml`.
    tactics: Mapping[str, Tactic] = field(default_factory=dict)
    incidents: list[Incident] = field(default_factory=list)
    steps: list[dict[str, Any]] = field(default_factory=list)
    outputs: dict[str, Any] = field(default_factory=dict)
    heals: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    chores: Chores = field(default_factory=Chores)
    timings: Timings = field(default_factory=Timings)
    # The path and the rows of each outermost `for_each`, by its key; and the rows that a passed run has done.
    loops: dict[str, tuple[str, list[str]]] = field(default_factory=dict)
    rows_done: frozenset[tuple[str, str]] = frozenset()
    items: list[WorkItem] = field(default_factory=list)
    # The rows of each `results` file, by their items' places. A loop within a loop adds to its file.
    item_results: dict[str, dict[int, dict[str, object]]] = field(default_factory=dict)
    # The ids of the loops that have been checked for writing without a key.
    cautioned: set[int] = field(default_factory=set)
    # The paths of the steps ahead that a person has done, and whether each wrote.
    done_by_hand: dict[str, bool] = field(default_factory=dict)
    # How many steps are running for the sake of another.
    depth: int = 0
    # Called before recovery sends any request of its own.
    before_remedy: Callable[[Progress], Awaitable[None]] | None = None

    def warn(self, text: str) -> None:
        """Reports what a person should know, even if the run passes."""
        if text not in self.warnings:
            self.warnings.append(text)
            self.record.add("warning", text=text)

    def think(self, words: str, residual: float | None = None) -> None:
        """Reports what a model, or its critic, is doing."""
        self.record.add("thought", text=words.strip(), residual=residual)

    @property
    def learns(self) -> bool:
        return "cases" not in self.options.without
