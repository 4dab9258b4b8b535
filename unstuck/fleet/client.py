"""The Temporal client: submits jobs, waits for them, and answers their questions."""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import (
    Client,
    Schedule,
    ScheduleActionStartWorkflow,
    ScheduleAlreadyRunningError,
    ScheduleSpec,
    WorkflowFailureError,
)
from temporalio.common import WorkflowIDReusePolicy
from temporalio.envconfig import ClientConfig
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError

from unstuck.core.digest import digest
from unstuck.core.errors import AlreadyRunning, SetupError, TaskError
from unstuck.core.incident import Result
from unstuck.core.items import ItemScope
from unstuck.core.redaction import Redactor
from unstuck.core.task import Task
from unstuck.fleet import bundle
from unstuck.fleet.workflow import NAME, VERSION, JobOutcome, JobWorkflow, Order
from unstuck.job.preparation import job_of, site_of, undated
from unstuck.tasks.check import check_task
from unstuck.tasks.variables import resolve_names

_MAX_QUESTIONS = 500
# Of the 2 MB that Temporal takes in one payload, some is left for an operator's answers.
_MAX_ORDER = 1_800_000
_RUNNING = f"WorkflowType = '{NAME}' AND ExecutionStatus = 'Running'"


async def connect(address: str) -> Client:
    """The namespace, TLS and keys come from Temporal's own settings, such as TEMPORAL_NAMESPACE."""
    try:
        settings: dict[str, Any] = {**ClientConfig.load_client_connect_config(), "target_host": address}
        return await asyncio.wait_for(Client.connect(**settings), 15)
    except (RuntimeError, ValueError, TimeoutError):
        raise SetupError(
            f"Temporal does not answer at {address}", "Give the HOST:PORT of a running server.", "--temporal"
        ) from None


@contextlib.contextmanager
def _as_setup_error(fix: str = "Check the job's id, the server and its namespace.") -> Iterator[None]:
    try:
        yield
    except RPCError as error:
        raise SetupError(f"Temporal said: {error.message}", fix) from None


def order_for(
    task: Task, path: Path, variables: Mapping[str, object], more: Sequence[Path], key: str | None = None
) -> tuple[Order, Path, list[str]]:
    """The order, the folder that its files are relative to, and the task's warnings."""
    if task.recorded_secrets:
        raise TaskError("this recording holds a password", "Run `unstuck convert`, and submit the task.", path)
    known = Redactor({name: os.environ[name] for name in task.secrets if len(os.environ.get(name, "")) > 3})
    names, _ = resolve_names(task, variables, {name: f"<{name}>" for name in task.secrets})
    warnings = check_task(task, names, is_item=bool(key))
    root, files = bundle.inputs_of(task, path, names, more)
    texts = {name: bundle.text_in(content) for name, content in files.items()} | {"a variable": json.dumps(variables)}
    for name in [*(each for each in texts if known.holds_secret(texts[each])), *(set(variables) & set(task.secrets))]:
        raise TaskError(
            f"{name} holds a secret, which would enter Temporal's history", "Set secrets on the workers.", path
        )
    if len(packed := bundle.pack(files)) > bundle.MAX_BYTES:
        raise TaskError(
            "the task's files are over 1 MB when zipped", "Name large ones by a full path that the workers have.", path
        )
    if len(packed) + len(json.dumps(variables)) > _MAX_ORDER:
        raise TaskError("the job's variables are too large for Temporal", "Put large values in a file.", path)
    own = Path(os.path.abspath(path)).relative_to(root).as_posix()  # noqa: PTH100 (as the bundle names it)
    order = Order(task.name, own, packed, dict(variables), job_of(task, undated(task, variables, names), Redactor()))
    if key:
        # Its other cells may change, and it stays one job.
        order = replace(
            order, job=digest(ItemScope(task.name, site_of(task, names)).id_of(key), 16), key=key, version=VERSION
        )
    return order, root, warnings


def id_of(order: Order) -> str:
    return f"unstuck-{order.job[:16]}"


async def check_idle(client: Client, orders: Iterable[Order]) -> None:
    """Refuse a batch if any of its jobs is running, since resubmitting would repeat the finished ones."""
    jobs = set(map(id_of, orders))
    with _as_setup_error():
        async for job in client.list_workflows(_RUNNING):
            if job.id in jobs and (await client.get_workflow_handle(job.id).describe()).close_time is None:
                raise _already_running(job.id)


async def submit(client: Client, order: Order, queue: str, *, resume: bool) -> str:
    """Start the job and return its id. With `resume`, a job that Temporal already knows is not started again.

    A keyed row is always submitted, since its worker knows whether it is done. One that is running is left to run.
    """
    reuse = (
        WorkflowIDReusePolicy.REJECT_DUPLICATE if resume and not order.key else WorkflowIDReusePolicy.ALLOW_DUPLICATE
    )
    try:
        with _as_setup_error():
            await client.start_workflow(
                JobWorkflow.run, order, id=id_of(order), task_queue=queue, id_reuse_policy=reuse
            )
    except WorkflowAlreadyStartedError:
        if not (resume or order.key):
            raise _already_running(id_of(order)) from None
    return id_of(order)


def _already_running(job: str) -> AlreadyRunning:
    cause = f"this task is already in the fleet with the same variables, as {job}"
    return AlreadyRunning(cause, "Wait for it to end, or answer it. With --resume, only what was never submitted is.")


async def has_workers(client: Client, queue: str) -> bool:
    """Whether a worker has polled the queue in the last few minutes."""
    asked = DescribeTaskQueueRequest(namespace=client.namespace, task_queue=TaskQueue(name=queue))
    with _as_setup_error():
        return bool((await client.workflow_service.describe_task_queue(asked)).pollers)


async def schedule(client: Client, order: Order, queue: str, cron: str, zone: str = "") -> str:
    """Temporal skips a start while the last job is still running or waiting."""
    name = id_of(order)
    action = ScheduleActionStartWorkflow(JobWorkflow.run, order, id=name, task_queue=queue)
    try:
        with _as_setup_error("Give --cron five fields: '0 2 * * *' is every night at two."):
            spec = ScheduleSpec(cron_expressions=[cron], time_zone_name=zone or None)
            return (await client.create_schedule(name, Schedule(action, spec))).id
    except ScheduleAlreadyRunningError:
        raise AlreadyRunning(
            "it has a schedule already", f"Run: temporal schedule delete --schedule-id {name}"
        ) from None


async def outcome_of(client: Client, job: str) -> JobOutcome:
    """Wait until the job ends or asks a question."""
    handle = client.get_workflow_handle_for(JobWorkflow.run, job)
    ending = asyncio.ensure_future(handle.result())
    try:
        with _as_setup_error():
            while not (await asyncio.wait([ending], timeout=2))[0]:
                if await (await handle.describe()).memo_value("question", None):
                    with contextlib.suppress(RPCError):
                        if waiting := await handle.query(JobWorkflow.waiting):
                            return waiting
            return ending.result()
    except WorkflowFailureError as failure:
        cause: BaseException = failure
        while cause.__cause__:
            cause = cause.__cause__
        return JobOutcome(Result("failed", f"the job was given up, and may have written: {cause}").to_dict())
    finally:
        ending.cancel()


class Questions:
    """Lists and answers the questions of jobs that are waiting for a person."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._client: Client | None = None

    async def open(self) -> list[dict[str, Any]]:
        found = []
        with _as_setup_error():
            async for job in (await self._server()).list_workflows(_RUNNING):
                if question := await job.memo_value("question", None):
                    found.append({**question, "job": job.id})
                if len(found) >= _MAX_QUESTIONS:
                    break
        return found

    async def answer(self, job: str, lines: Sequence[str], serial: str | None = None) -> None:
        with _as_setup_error():
            handle = (await self._server()).get_workflow_handle_for(JobWorkflow.run, job)
            question = await (await handle.describe()).memo_value("question", None)
            if not question or serial not in (None, question["serial"]):
                raise TaskError(
                    f"{job} is not waiting for that answer", "`unstuck serve --temporal` lists the questions."
                )
            choices = [answer for answer, _ in question["choices"]]
            if question["kind"] == "doubt" and lines[0].strip().lower() not in (*choices, "skip"):
                raise TaskError(f"`{lines[0]}` does not settle a write in doubt", f"Answer {', '.join(choices)}.", job)
            await handle.signal(JobWorkflow.answer, args=[list(lines), question["serial"]])

    async def _server(self) -> Client:
        self._client = self._client or await connect(self._address)
        return self._client
