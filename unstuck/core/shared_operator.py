"""Lets many jobs share one operator: one conversation at a time, and one for each problem."""

from __future__ import annotations

import asyncio
import time
from dataclasses import dataclass, field

ProblemKey = tuple[str, str, str]


@dataclass(frozen=True, slots=True)
class SharedAnswer:
    # "helped", "skip", "abort" or "unanswered".
    word: str
    # The step with its row's values in it.
    action: str
    at: float = field(default_factory=time.monotonic)


class SharedOperator:
    def __init__(self) -> None:
        self.line = asyncio.Lock()
        self.outcomes: dict[ProblemKey, SharedAnswer] = {}

    def earlier(self, problem: ProblemKey, action: str, since: float) -> str | None:
        """Help counts if it came after this step's try. A skip or an abort counts only for the very same action."""
        outcome = self.outcomes.get(problem)
        if not outcome or (outcome.word == "helped" and outcome.at < since):
            return None
        return outcome.word if outcome.word in ("helped", "unanswered") or outcome.action == action else None
