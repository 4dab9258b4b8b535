"""What the engine's parts share during one run."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from unstuck.agent.goal import Goal
from unstuck.agent.world import World
from unstuck.core.incident import Incident
from unstuck.engine.belief_tracker import BeliefTracker
from unstuck.engine.kept_login import KeptLogin
from unstuck.engine.screenshots import Screenshots
from unstuck.engine.timings import Timings
from unstuck.human.questions import QuestionRouter
from unstuck.llm.client import Model
from unstuck.metacog.monitor import StepMonitor
from unstuck.options import Options
from unstuck.recovery.cases import CaseBase
from unstuck.recovery.storage.store import Store
from unstuck.runs.record import Record


class Stuck(Exception):
    """Recovery has nothing more to try for a goal."""

    def __init__(self, incident: Incident) -> None:
        super().__init__(incident.seen)
        self.incident = incident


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
    questions: QuestionRouter
    screenshots: Screenshots
    kept_login: KeptLogin
    incidents: list[Incident] = field(default_factory=list)
    steps: list[dict[str, Any]] = field(default_factory=list)
    outputs: dict[str, Any] = field(default_factory=dict)
    heals: list[dict[str, Any]] = field(default_factory=list)
    timings: Timings = field(default_factory=Timings)
    # How many goals are being pursued for the sake of another.
    depth: int = 0
    # Called before recovery sends any request of its own.
    before_remedy: Callable[[Goal], Awaitable[None]] | None = None

    model: Model | None = None

    def think(self, words: str, residual: float | None = None) -> None:
        """Tells what a model, or the watch on it, is doing."""
        self.record.add("thought", text=words.strip(), residual=residual)

    @property
    def learns(self) -> bool:
        return "cases" not in self.options.without
