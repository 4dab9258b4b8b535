"""One attempt at a job, as an activity. Temporal may start it twice; the lease and the ledger make that harmless."""

from __future__ import annotations

import asyncio
import contextlib
import os
import tempfile
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from temporalio import activity
from temporalio.client import WorkflowExecutionStatus
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError, RPCStatusCode

from unstuck.batch.sites import is_down
from unstuck.core.digest import digest
from unstuck.core.errors import TaskError, UnstuckError
from unstuck.core.incident import Result
from unstuck.core.redaction import Redactor
from unstuck.fleet import bundle, payloads
from unstuck.fleet.metrics import WorkerMetrics
from unstuck.fleet.workflow import ATTEMPT, CONTINUED_VERSION, TIDY, AttemptInput, JobOutcome, Order
from unstuck.heartbeat import Liveness
from unstuck.job.items import result_if_done
from unstuck.job.preparation import Prepared, prepare
from unstuck.job.runner import Runner
from unstuck.options import Options
from unstuck.recovery.storage.databases import Databases
from unstuck.recovery.storage.items import StoredItems, doubts_of_job
from unstuck.recovery.storage.lease import LeasedLedger, LeaseLost
from unstuck.recovery.storage.ledger import unsettled_jobs
from unstuck.recovery.storage.store import Store
from unstuck.tasks.grammar import verb_of_event
from unstuck.tasks.keys import ROW

# An attempt's pages may write for this many seconds after its lease was last confirmed.
_LEASE = 12.0
_HEARTBEAT_INTERVAL = 2.0
_TRIES_WHILE_DOWN = 12
# Prefix of ledger keys that hold the path of a file left on a worker. No relative file name starts with it.
_LEFT_ON_WORKER = "/"


class JobActivities:
    def __init__(self, runner: Runner, options: Options, observer: WorkerMetrics) -> None:
        self._runner, self._options, self._observer = runner, options, observer

    @activity.defn(name=ATTEMPT)
    async def attempt(self, attempt: AttemptInput) -> JobOutcome:
        order, store = attempt.order, await self._runner.store()
        if order.version > CONTINUED_VERSION:
            raise ApplicationError("a newer release submitted this job; upgrade the workers")
        if order.version == CONTINUED_VERSION and not order.first_run:
            # With an empty ledger, it would repeat its writes.
            raise ApplicationError("an older worker lost track of this job's ledger", non_retryable=True)
        with tempfile.TemporaryDirectory(prefix="unstuck-job-") as name:
            try:
                return await _AttemptRunner(attempt, Path(name), store, self._observer).execute(
                    self._runner, self._options
                )
            except TaskError as error:
                result = replace(error.result or Result("failed", task=order.name), reason=f"on the worker: {error}")
                return JobOutcome(payloads.of_result(result, Path(name)), bad_input=True)
            except (UnstuckError, LeaseLost) as error:
                # A problem with this worker's database, disk or browser. Another worker may succeed.
                raise ApplicationError(str(error) or "the lease was lost") from None

    @activity.defn(name=TIDY)
    async def tidy(self, job: str, first_run: str) -> None:
        LeasedLedger(await self._runner.store(), _ledger_id(job, first_run), Redactor()).discard()


def _ledger_id(job: str, first_run: str) -> str:
    """A ledger id for this workflow run. It shares a prefix with other runs of the same task and variables."""
    return job[:24] + digest(first_run or activity.info().workflow_run_id or "")


async def _is_running(owner: str) -> bool:
    """`owner` is that of a lease: a workflow's run id and its own."""
    run, _, job = owner.partition(" ")
    try:
        found = await activity.client().get_workflow_handle(job, run_id=run).describe()
        if found.status is WorkflowExecutionStatus.CONTINUED_AS_NEW:
            # The lease names the old run until the next attempt starts.
            latest = await activity.client().get_workflow_handle(job).describe()
            found = latest if latest.raw_info.first_run_id == found.raw_info.first_run_id else found
    except RPCError as error:
        if error.status is not RPCStatusCode.NOT_FOUND:
            raise
        return False
    return found.status is WorkflowExecutionStatus.RUNNING


class _AttemptRunner:
    def __init__(self, attempt: AttemptInput, folder: Path, store: Store, observer: WorkerMetrics) -> None:
        self._attempt, self._order, self._folder, self._store = attempt, attempt.order, folder, store
        self._observer, self._info = observer, activity.info()
        self._number = attempt.earlier + self._info.attempt
        self._question: dict[str, Any] | None = None
        self._seen: dict[Path, int] = {}
        self._outputs = Path()
        self._until = 0.0

    async def execute(self, runner: Runner, options: Options) -> JobOutcome:
        bundle.place(bundle.unpack(self._order.files), self._folder)
        prepared = self._prepared(options)
        owner, self._redactor = f"{self._info.workflow_run_id} {self._info.workflow_id}", prepared.redactor
        ledger = self._ledger = LeasedLedger(self._store, prepared.job, prepared.redactor, owner)
        ledger.claim()
        self._liveness, self._outputs = Liveness(prepared.policy), prepared.options.home.absolute() / "runs"
        if not ledger.read():
            await self._check_not_running()
            if reason := self._blocking_reason(self._order):
                return JobOutcome(Result("needs_human", reason, task=self._order.name).to_dict())
        bundle.place(self._files_to_return(), self._folder)
        self._seen = self._files()
        work = asyncio.ensure_future(self._run(runner, prepared))
        try:
            await self._keep_lease(work)
        finally:
            work.cancel()
            await asyncio.wait([work])
        try:
            result = work.result()
        except (UnstuckError, LeaseLost):
            raise
        except Exception as error:  # noqa: BLE001 (its message may hold a secret, and would enter the history)
            raise ApplicationError(prepared.redactor.clean(f"the attempt crashed: {error!r}")) from None
        if is_down(result) and self._number < _TRIES_WHILE_DOWN:
            raise ApplicationError(f"the site is down: {result.reason}")
        return self._outcome(result)

    def _prepared(self, options: Options) -> Prepared:
        order = self._order
        listeners = [self._listen, self._observer.listener(self._info.workflow_id or "", self._number)]
        options = replace(
            options,
            vars=order.vars,
            item=order.vars.get(ROW) if order.key else None,
            key=order.key,
            strict=order.strict,
            web=order.hold > 0,
            hold=0,
            answers=self._attempt.answers,
            listeners=listeners,
        )
        return replace(
            prepare(self._folder / order.task, replace(options, resume=True, in_fleet=True)),
            job=_ledger_id(order.job, order.first_run),
        )

    async def _check_not_running(self) -> None:
        """Refuse to overlap another run of this job. Workflow ids do not prevent that for scheduled jobs."""
        for owner in self._ledger.rivals(self._order.job[:24]):
            if await _is_running(owner):
                cause = f"this task is already running with the same variables, as {owner.partition(' ')[2]}"
                raise TaskError(cause, "Wait for it to end.")

    async def _free_abandoned_items(self, prepared: Prepared) -> bool:
        """A job that was terminated never gave up its lease, and so still holds the item that it was working on."""
        items, freed = StoredItems(Databases(self._store), self._ledger, prepared.redactor), False
        for holder in {item.holder for item in items.unfinished(prepared.scope)} - {"", prepared.job}:
            lease = LeasedLedger(self._store, holder, Redactor())
            if (owner := lease.owner()) and not await _is_running(owner):
                lease.revoke()
                freed = True
        return freed

    def _blocking_reason(self, order: Order) -> str:
        """Return why an earlier job's write in doubt blocks this one, or "" if none does."""
        for job in unsettled_jobs(self._store, order.job[:24]):
            earlier = LeasedLedger(self._store, job, Redactor())
            # An unsettled ledger was left by a job that was cancelled or ran out of retries.
            for entry in (each for each in earlier.read() if each.in_doubt):
                if not order.fresh:
                    return f"an earlier job left {entry.action} in doubt. Look, then submit with --fresh"
                earlier.discard(even_doubts=True)
        return ""

    async def _run(self, runner: Runner, prepared: Prepared) -> Result:
        has_freed = prepared.has_keys and await self._free_abandoned_items(prepared)
        if has_freed or (self._number > 1 and doubts_of_job(self._store, prepared.job)):
            # Wait out the previous attempt's lease, since it may still send its write.
            await asyncio.sleep(_LEASE)
        if prepared.options.key and (done := result_if_done(prepared, await runner.databases(prepared))):
            return done
        return await runner.run(prepared, self._ledger, lambda: self._until)

    async def _keep_lease(self, work: asyncio.Future[Result]) -> None:
        while not work.done():
            asked = time.time()
            self._ledger.check()
            self._until = asked + _LEASE
            if not self._liveness.is_alive:
                raise ApplicationError("the attempt hangs")
            activity.heartbeat()
            await asyncio.wait([work], timeout=_HEARTBEAT_INTERVAL)

    def _listen(self, event: Mapping[str, Any]) -> None:
        self._liveness(event)
        if event["type"] == "started":
            self._outputs = self._outputs / event["run"] / "outputs"
        elif event["type"] == "question":
            serial = digest(f"{self._info.workflow_run_id} {self._info.activity_id} {self._number}")
            self._question = {
                **payloads.of_question(event["question"], self._folder),
                "task": self._order.name,
                "serial": serial,
            }
        elif event["type"] == "answered" and event["answered"]:
            self._question = None
        elif event["type"] == "ended" or (event["type"] == "step" and verb_of_event(event).writes_file):
            # Save files now, because a later attempt on another machine will not repeat these steps.
            now = self._files()
            with contextlib.suppress(LeaseLost):
                for path in (each for each in now if now[each] != self._seen.get(each)):
                    self._keep(path.relative_to(self._folder).as_posix(), path.read_bytes())
            self._seen = now

    def _keep(self, name: str, content: bytes) -> None:
        if self._redactor.holds_secret(bundle.text_in(content)):
            self._leave_on_worker(name, content)
        else:
            self._ledger.keep_file(name, content)

    def _leave_on_worker(self, name: str, content: bytes) -> None:
        """Keep a file on this worker, and store its path in the ledger so that a later attempt can report it."""
        bundle.place({name: content}, self._outputs)
        self._ledger.keep_file(_LEFT_ON_WORKER + name, os.fsencode(self._outputs / name))

    def _files_to_return(self) -> dict[str, bytes]:
        files = self._ledger.files()
        return {
            name: files[name]
            for name in files
            if not name.startswith(_LEFT_ON_WORKER) and _LEFT_ON_WORKER + name not in files
        }

    def _files(self) -> dict[Path, int]:
        return {path: path.stat().st_mtime_ns for path in self._folder.rglob("*") if path.is_file()}

    def _outcome(self, result: Result) -> JobOutcome:
        files, payload = self._files_to_return(), payloads.of_result(result, self._folder)
        sent = payloads.files_that_fit(files)
        for name in sorted(files.keys() - sent.keys()):
            self._leave_on_worker(name, files[name])
        if left := [
            os.fsdecode(place) for name, place in self._ledger.files().items() if name.startswith(_LEFT_ON_WORKER)
        ]:
            payload["left_on_worker"] = payload.get("left_on_worker", []) + payloads.of_paths(left)
        question = self._question if result.status == "needs_human" else None
        return JobOutcome(payload, bundle.pack(sent) if sent else "", question)
