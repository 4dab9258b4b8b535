"""Lets many jobs share one operator: one question at a time, and each problem is asked about once."""

from __future__ import annotations

import asyncio
import time
from dataclasses import dataclass, field

# The site, the step and the symptom.
ProblemKey = tuple[str, str, str]


@dataclass(frozen=True, slots=True)
class SharedAnswer:
    # "helped", "skip", "abort" or "unanswered".
    word: str
    # The step, with its row's values filled in.
    action: str
    at: float = field(default_factory=time.monotonic)


class SharedOperator:
    def __init__(self) -> None:
        self.line = asyncio.Lock()
        self.outcomes: dict[ProblemKey, SharedAnswer] = {}

    def earlier(self, problem: ProblemKey, action: str, since: float) -> str | None:
        """An earlier answer that applies. Help must come after `since`; a skip or abort must be for this action."""
        outcome = self.outcomes.get(problem)
        if not outcome or (outcome.word == "helped" and outcome.at < since):
            return None
        return outcome.word if outcome.word in ("helped", "unanswered") or outcome.action == action else None
