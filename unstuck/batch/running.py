"""Runs jobs concurrently. A failure or a crash in one job affects only that job's result."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol
from weakref import WeakValueDictionary

from unstuck.agent.browser.launcher import Launcher
from unstuck.batch.jobs import Job, Jobs
from unstuck.batch.sites import Site, SiteIsDown, is_down
from unstuck.core.errors import AlreadyRunning, UnstuckError
from unstuck.core.incident import Result
from unstuck.core.ports import Listener
from unstuck.core.shared_operator import SharedOperator
from unstuck.job.runner import Runner
from unstuck.options import Options

if TYPE_CHECKING:
    from unstuck.recovery.storage.databases import Databases

_LOOK_AHEAD = 64
_MAX_TRIES = 3


@dataclass(frozen=True, slots=True)
class BatchLimits:
    workers: int = 1
    per_site: int = 0
    per_minute: float = 0.0


class Reporter(Protocol):
    def listener(self, job: Job) -> Listener: ...

    def finished(self, job: Job, result: Result, *, bad_input: bool) -> None: ...

    def note(self, message: str) -> None: ...


class Batch:
    def __init__(
        self,
        jobs: Jobs,
        options: Options,
        limits: BatchLimits,
        reporter: Reporter,
        make_heartbeat_listener: Callable[[], Listener],
    ) -> None:
        self._jobs, self._limits, self._reporter, self._make_heartbeat_listener = (
            jobs,
            limits,
            reporter,
            make_heartbeat_listener,
        )
        # Tasks that run one at a time behave like separate commands.
        self._is_batch = limits.workers > 1 or jobs.are_rows
        self._options = replace(options, shared_operator=SharedOperator() if self._is_batch else None)
        self._launcher = Launcher(headed=options.headed)
        self._runner, self._workers = Runner(self._launcher, options.db), asyncio.Semaphore(limits.workers)
        self._sites: dict[str, Site] = {}
        self._job_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def run(self) -> None:
        lanes: list[asyncio.Task[None]] = []
        try:
            if self._jobs.are_rows and not (self._options.dry_run or self._jobs.first.options.key):
                from unstuck.batch.row_history import check_row_history

                check_row_history(await self._runner.databases(self._jobs.first), self._jobs, self._options)
            if len(self._jobs) > 1 and not (self._options.resume or self._options.dry_run):
                await self._forget_finished()
            queue = iter(self._jobs)
            count = min(len(self._jobs), self._limits.workers + _LOOK_AHEAD) if self._is_batch else 1
            lanes += [asyncio.create_task(self._lane(queue)) for _ in range(count)]
            await asyncio.gather(*lanes)
        finally:
            for lane in lanes:
                lane.cancel()
            await asyncio.gather(*lanes, return_exceptions=True)
            await self._launcher.close()
            self._runner.close()

    async def _forget_finished(self) -> None:
        from unstuck.recovery.storage.ledger import forget_finished

        jobs: dict[Databases, list[str]] = {}
        for job in self._jobs:
            jobs.setdefault(await self._runner.databases(job.prepared), []).append(job.prepared.job)
        for databases, own in jobs.items():
            for store in databases.all():
                forget_finished(store, own)

    async def _lane(self, queue: Iterator[Job]) -> None:
        for job in queue:
            async with self._job_locks.setdefault(job.prepared.job, asyncio.Lock()):
                try:
                    result, bad_input = await self._finished_before(job) or await self._run(job)
                except asyncio.CancelledError as stop:
                    # Report the cancelled job, since it may have left a write in doubt.
                    if self._is_batch and hasattr(stop, "result"):
                        self._reporter.finished(job, stop.result, bad_input=False)
                    raise
            self._reporter.finished(job, result, bad_input=bad_input)

    async def _finished_before(self, job: Job) -> tuple[Result, bool] | None:
        """With a key or --resume, return the result of a job that already finished, without a browser or a record."""
        if not (job.prepared.options.key or (self._options.resume and self._is_batch)):
            return None
        databases = await self._runner.databases(job.prepared)
        from unstuck.job.finished import finished_before, has_new_rows
        from unstuck.job.items import result_if_done
        from unstuck.job.lifecycle import job_ledger

        if job.prepared.has_keys:
            result = (
                result_if_done(job.prepared, databases, is_first=job.number == 1) if job.prepared.options.key else None
            )
            return (result, False) if result else None
        entries = job_ledger(job.prepared, databases).read()
        done = finished_before(entries, job.prepared.task)
        if not done or len(entries) > 1 or has_new_rows(done, job.prepared):
            return None
        outputs = job.prepared.redactor.clean_output(done.data["value"])
        return Result("passed", None, done.action, job.prepared.task.name, outputs), False

    async def _run(self, job: Job) -> tuple[Result, bool]:
        site, prepared = self._site(job), job.prepared
        result = Result("failed", f"it was not started, as {job.site} is down", task=prepared.task.name)
        listeners = [self._make_heartbeat_listener(), *self._options.listeners, self._reporter.listener(job)]
        own = prepared.options
        options = replace(self._options, vars=own.vars, fresh=own.fresh, item=job.row, key=own.key, listeners=listeners)
        try:
            with contextlib.suppress(SiteIsDown):
                tries = 0
                while tries < _MAX_TRIES:
                    async with site.turn(self._workers):
                        site.note(result := await self._runner.run(replace(prepared, options=options)))
                    if not (self._is_batch and is_down(result)):
                        break
                    # On resume, the ledger prevents completed writes from being repeated.
                    tries, options = tries + (not site.is_paused), replace(options, resume=True, fresh=False)
        except UnstuckError as error:
            # An error without a result is a set-up failure, which every job would hit.
            if not error.result and not (self._is_batch and isinstance(error, AlreadyRunning)):
                raise
            return error.result or replace(result, reason=str(error)), True
        except Exception as error:  # noqa: BLE001 (it is this job's result)
            crashed = replace(result, reason=prepared.redactor.clean(f"the run crashed: {error!r}"))
            return getattr(error, "result", crashed), False
        return result, False

    def _site(self, job: Job) -> Site:
        if (name := job.site) not in self._sites:
            limits, max_downtime = self._limits, job.prepared.policy.site_patience
            at_once = limits.per_site or limits.workers
            self._sites[name] = Site(
                at_once, limits.per_minute, max_downtime, lambda message: self._reporter.note(f"{name} {message}.")
            )
        return self._sites[name]
