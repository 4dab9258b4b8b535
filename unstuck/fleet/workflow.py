"""A job as a workflow: attempts in a browser, and between them waits for a person, which hold nothing.

All here enters workflow history, so it holds no secret, and a change to its order of calls needs `workflow.patched`.
"""

from __future__ import annotations

import asyncio
import contextlib
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import Priority, RetryPolicy
from temporalio.exceptions import ActivityError, is_cancelled_exception

VERSION = 1
NAME, ATTEMPT, TIDY = "unstuck-job", "unstuck-attempt", "unstuck-tidy"
# A worker that is silent for this long has lost its jobs.
SILENCE = timedelta(seconds=20)
_ONCE, _URGENT = RetryPolicy(maximum_attempts=1), Priority(priority_key=1)
_RETRIES = RetryPolicy(maximum_interval=timedelta(seconds=30), backoff_coefficient=1.5, maximum_attempts=60)


@dataclass
class Order:
    name: str
    # The task's path within `files`, a zip in Base64.
    task: str
    files: str
    vars: dict[str, Any]
    # The same for each order of this task with these variables.
    job: str
    fresh: bool = False
    strict: bool = False
    # Seconds to wait for a person. With 0, a job that needs one ends.
    hold: float = 0.0
    version: int = VERSION


@dataclass
class Attempt:
    order: Order
    answers: list[dict[str, Any]] = field(default_factory=list)
    # How many were made before this activity's first.
    earlier: int = 0


@dataclass
class Outcome:
    result: dict[str, Any]
    # What the job wrote, as a zip in Base64.
    files: str = ""
    question: dict[str, Any] | None = None
    bad_input: bool = False


async def _make(attempt: Attempt, retries: RetryPolicy, *, is_urgent: bool) -> Outcome:
    outcome: Outcome = await workflow.execute_activity(
        ATTEMPT,
        attempt,
        result_type=Outcome,
        start_to_close_timeout=timedelta(days=2),
        heartbeat_timeout=SILENCE,
        retry_policy=retries,
        priority=_URGENT if is_urgent else Priority(),
    )
    return outcome


async def _tidy(order: Order) -> None:
    """A local activity, as any other would wait for a browser's place."""
    await workflow.execute_local_activity(TIDY, order.job, start_to_close_timeout=SILENCE)


@workflow.defn(name=NAME)
class Job:
    def __init__(self) -> None:
        self._waiting: Outcome | None = None
        self._answers: list[dict[str, Any]] = []

    @workflow.run
    async def run(self, order: Order) -> Outcome:
        try:
            outcome = await self._attempts(order)
        except (ActivityError, asyncio.CancelledError):
            await _tidy(order)
            raise
        await _tidy(order)
        return outcome

    async def _attempts(self, order: Order) -> Outcome:
        while True:
            attempt, self._answers = Attempt(order, self._answers), []
            try:
                outcome = await _make(attempt, _ONCE, is_urgent=bool(attempt.answers))
            except ActivityError as error:
                if is_cancelled_exception(error):
                    raise
                # A retry of the same activity would wait behind every job that has not begun.
                # The answers are left out, so that "send it again" is not acted on twice.
                outcome = await _make(Attempt(order, earlier=1), _RETRIES, is_urgent=True)
            if not (outcome.question and await self._is_answered(order, outcome)):
                return outcome

    @workflow.signal
    def answer(self, lines: list[str], serial: str = "") -> None:
        """One that names another question, or comes when none is open, is dropped."""
        question = self._waiting and self._waiting.question
        if question and not self._answers and serial in ("", question["serial"]):
            self._answers = [{"key": question["key"], "text": line} for line in lines]

    @workflow.query
    def waiting(self) -> Outcome | None:
        return None if self._answers else self._waiting

    async def _is_answered(self, order: Order, outcome: Outcome) -> bool:
        self._waiting = outcome
        # A memo can be listed with no worker running.
        workflow.upsert_memo({"question": outcome.question})
        with contextlib.suppress(TimeoutError):
            await workflow.wait_condition(lambda: bool(self._answers), timeout=order.hold)
        self._waiting = None
        workflow.upsert_memo({"question": None})
        return bool(self._answers)
