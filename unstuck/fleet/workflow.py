"""A job as a Temporal workflow: browser attempts, separated by waits for a person that occupy no worker.

Everything here enters workflow history. It must hold no secrets, its field names must not change, and changing the
order of calls needs `workflow.patched`.
"""

from __future__ import annotations

import asyncio
import contextlib
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import Priority, RetryPolicy
from temporalio.exceptions import ActivityError, is_cancelled_exception

# A worker refuses a job of a later version. A keyed row is submitted as version 2, and any other job as version 1.
VERSION = 2
# The version of a job that has moved to a new workflow run, since an older worker would not find its ledger.
CONTINUED_VERSION = 3
# Temporal warns at about these sizes, and terminates a workflow at five times as much.
_HISTORY_BYTES, _HISTORY_EVENTS = 10_000_000, 10_000
NAME, ATTEMPT, TIDY = "unstuck-job", "unstuck-attempt", "unstuck-tidy"
# A worker that sends no heartbeat for this long loses its jobs.
HEARTBEAT_TIMEOUT = timedelta(seconds=20)
_ONCE, _URGENT = RetryPolicy(maximum_attempts=1), Priority(priority_key=1)
_RETRIES = RetryPolicy(maximum_interval=timedelta(seconds=30), backoff_coefficient=1.5, maximum_attempts=60)


@dataclass
class Order:
    """A submitted job: the workflow's input."""

    name: str
    # The task's path within `files`, a zip in Base64.
    task: str
    files: str
    vars: dict[str, Any]
    # The job id, which depends only on the task and its variables.
    job: str
    fresh: bool = False
    strict: bool = False
    # Seconds to wait for a person. With 0, a job that needs one ends.
    hold: float = 0.0
    version: int = 1
    # The key of the row that the job is.
    key: str | None = None
    # For a job that has moved to a new workflow run: the run that its ledger is named after, and the pending answers.
    first_run: str = ""
    answers: list[dict[str, Any]] = field(default_factory=list)


@dataclass
class AttemptInput:
    order: Order
    answers: list[dict[str, Any]] = field(default_factory=list)
    # How many attempts were made before this activity's first.
    earlier: int = 0


@dataclass
class JobOutcome:
    result: dict[str, Any]
    # The job's output files, as a zip in Base64.
    files: str = ""
    question: dict[str, Any] | None = None
    bad_input: bool = False


async def _run_attempt(attempt: AttemptInput, retries: RetryPolicy, *, is_urgent: bool) -> JobOutcome:
    outcome: JobOutcome = await workflow.execute_activity(
        ATTEMPT,
        attempt,
        result_type=JobOutcome,
        start_to_close_timeout=timedelta(days=2),
        heartbeat_timeout=HEARTBEAT_TIMEOUT,
        retry_policy=retries,
        priority=_URGENT if is_urgent else Priority(),
    )
    return outcome


async def _tidy(order: Order) -> None:
    """Discard the job's ledger. This is a local activity, so that it does not wait for a free browser slot."""
    await workflow.execute_local_activity(
        TIDY, args=[order.job, order.first_run], start_to_close_timeout=HEARTBEAT_TIMEOUT
    )


def _continue_if_long(order: Order, answers: list[dict[str, Any]]) -> None:
    """Each answer adds the job's files and a result to the history, so enough of them would overflow it."""
    info = workflow.info()
    is_long = info.get_current_history_size() > _HISTORY_BYTES or info.get_current_history_length() > _HISTORY_EVENTS
    if is_long and workflow.patched("continue-when-long"):
        moved = replace(order, version=CONTINUED_VERSION, first_run=order.first_run or info.run_id, answers=answers)
        workflow.continue_as_new(moved, memo={"question": None})


@workflow.defn(name=NAME)
class JobWorkflow:
    def __init__(self) -> None:
        self._waiting: JobOutcome | None = None
        self._answers: list[dict[str, Any]] = []

    @workflow.run
    async def run(self, order: Order) -> JobOutcome:
        try:
            outcome = await self._attempts(order)
        except (ActivityError, asyncio.CancelledError):
            await _tidy(order)
            raise
        await _tidy(order)
        return outcome

    async def _attempts(self, order: Order) -> JobOutcome:
        self._answers, order = order.answers, replace(order, answers=[])
        while True:
            attempt, self._answers = AttemptInput(order, self._answers), []
            try:
                outcome = await _run_attempt(attempt, _ONCE, is_urgent=bool(attempt.answers))
            except ActivityError as error:
                if is_cancelled_exception(error):
                    raise
                # A retry of the same activity would wait behind every job that has not begun.
                # The answers are left out, so that "send it again" is not acted on twice.
                outcome = await _run_attempt(AttemptInput(order, earlier=1), _RETRIES, is_urgent=True)
            if not (outcome.question and await self._is_answered(order, outcome)):
                return outcome
            _continue_if_long(order, self._answers)

    @workflow.signal
    def answer(self, lines: list[str], serial: str = "") -> None:
        """Accept an answer. It is dropped if it is for another question, or if none is open."""
        question = self._waiting and self._waiting.question
        if question and not self._answers and serial in ("", question["serial"]):
            self._answers = [{"key": question["key"], "text": line} for line in lines]

    @workflow.query
    def waiting(self) -> JobOutcome | None:
        return None if self._answers else self._waiting

    async def _is_answered(self, order: Order, outcome: JobOutcome) -> bool:
        self._waiting = outcome
        # A memo can be listed with no worker running.
        workflow.upsert_memo({"question": outcome.question})
        with contextlib.suppress(TimeoutError):
            await workflow.wait_condition(lambda: bool(self._answers), timeout=order.hold)
        self._waiting = None
        workflow.upsert_memo({"question": None})
        return bool(self._answers)
