"""Runs prepared tasks in one browser."""

from __future__ import annotations

import asyncio
import importlib
from typing import TYPE_CHECKING

from unstuck.agent.browser.launcher import Launcher
from unstuck.agent.browser.owned import OwnedSession
from unstuck.core.incident import Result
from unstuck.engine.kept_login import KeptLogin
from unstuck.engine.preparation import Prepared

if TYPE_CHECKING:
    from unstuck.recovery.store import Store


async def run_task(prepared: Prepared, launcher: Launcher) -> Result:
    session = OwnedSession(launcher, prepared.policy, follows_tabs=prepared.task.follow_tabs)
    kept_login = KeptLogin(prepared.options.keep_login)
    # The database and the engine take about as long to load as the browser does to start.
    opened, store = await asyncio.gather(
        session.open(kept_login.state), asyncio.to_thread(_load, prepared), return_exceptions=True
    )
    try:
        if isinstance(store, BaseException):
            raise store
        if isinstance(opened, BaseException):
            raise opened
        from unstuck.engine.job import run_job

        return await run_job(prepared, store, session, kept_login)
    finally:
        if not isinstance(store, BaseException):
            store.close()
        if opened is None:
            await session.close()


def _load(prepared: Prepared) -> Store:
    from unstuck.recovery.store import Store

    importlib.import_module("unstuck.engine.job")
    return Store(prepared.options.db)
