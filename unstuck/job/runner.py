"""Runs prepared tasks in one browser, with one case base."""

from __future__ import annotations

import asyncio
import contextlib
import importlib
import itertools
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from unstuck.agent.browser.launcher import Launcher
from unstuck.agent.browser.owned import OwnedSession
from unstuck.core.errors import SetupError
from unstuck.core.incident import Result
from unstuck.engine.kept_login import KeptLogin
from unstuck.job.preparation import Prepared
from unstuck.runs.archive import Archive
from unstuck.tasks.browser_settings import resolve_browser

if TYPE_CHECKING:
    from unstuck.recovery.storage.databases import Databases
    from unstuck.recovery.storage.ledger import StoredLedger
    from unstuck.recovery.storage.store import Store

_PRUNE_EVERY = 100
# Models are fitted when the runner closes. One that stays open, as a worker's does, has them fitted this often.
_FIT_INTERVAL = 3600


class Runner:
    def __init__(self, launcher: Launcher, db: str | Path) -> None:
        self._launcher, self._db, self._runs = launcher, db, 0
        self._opening: asyncio.Future[Store] | None = None
        self._passed, self._fitted_at = dict[str, int](), time.monotonic()
        self._databases: dict[str | None, Databases] = {}
        self._trace_files: Iterator[Path] | None = None

    async def databases(self, prepared: Prepared) -> Databases:
        """The runner's own, and the others that the task's file has been run with."""
        from unstuck.recovery.storage.databases import Databases

        store, file = await self.store(), prepared.task_file
        if file not in self._databases:
            self._databases[file] = Databases(store, file)
            self._databases[file].register()
        return self._databases[file]

    async def store(self) -> Store:
        self._opening = self._opening or asyncio.ensure_future(asyncio.to_thread(self._load))
        return await asyncio.shield(self._opening)

    async def run(
        self, prepared: Prepared, storage: StoredLedger | None = None, fence: Callable[[], float] | None = None
    ) -> Result:
        session = OwnedSession(self._launcher, prepared.policy, follows_tabs=prepared.task.follow_tabs)
        session.settings = resolve_browser(prepared.task, prepared.names)
        if trace := prepared.options.trace:
            session.trace_files = self._trace_files = self._trace_files or _numbered(Path(trace))
        session.fence, kept_login = fence, KeptLogin(prepared.options.keep_login)
        fencing = asyncio.ensure_future(session.keep_fence())
        try:
            # The database and the engine take about as long to load as the browser does to start.
            store, opened = await asyncio.gather(self.store(), session.open(kept_login.state), return_exceptions=True)
            if isinstance(store, BaseException):
                raise store
            if opened:
                raise opened
            from unstuck.job.lifecycle import run_job

            if not self._runs % _PRUNE_EVERY:
                Archive(prepared.options.home).prune(prepared.policy.keep_runs - 1, prepared.policy.keep_days)
            self._runs += 1
            result = await run_job(prepared, await self.databases(prepared), session, kept_login, storage=storage)
            if result.passed:
                self._note_pass(prepared, store)
            return result
        finally:
            fencing.cancel()
            await session.close()

    def close(self) -> None:
        while self._databases:
            self._databases.popitem()[1].close()
        if self._opening and self._opening.done() and not self._opening.cancelled() and not self._opening.exception():
            with contextlib.closing(self._opening.result()) as store:
                self._fit(store)

    def _note_pass(self, prepared: Prepared, store: Store) -> None:
        from unstuck.job.baselines import baseline_id

        if job := baseline_id(prepared):
            self._passed[job] = prepared.policy.fit_every
        if time.monotonic() - self._fitted_at > _FIT_INTERVAL:
            self._fit(store)

    def _fit(self, store: Store) -> None:
        from unstuck.job.fitting import start_fitting

        passed, self._passed, self._fitted_at = self._passed, {}, time.monotonic()
        # The runs are over and stored, and must not fail for this.
        with contextlib.suppress(SetupError, OSError):
            start_fitting(store, str(self._db), passed)

    def _load(self) -> Store:
        from unstuck.recovery.storage.store import Store

        importlib.import_module("unstuck.job.lifecycle")
        return Store(self._db)


def _numbered(file: Path) -> Iterator[Path]:
    """For a batch, and for a run whose browser is restarted."""
    yield file
    yield from (file.with_stem(f"{file.stem}-{number}") for number in itertools.count(2))


async def run_task(prepared: Prepared, launcher: Launcher) -> Result:
    runner = Runner(launcher, prepared.options.db)
    try:
        return await runner.run(prepared)
    finally:
        runner.close()
