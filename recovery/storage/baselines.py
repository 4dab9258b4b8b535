"""Each job's latest passed runs, and the model that was fitted to them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from sqlalchemy import delete, func, insert, select, update

from unstuck.recovery.storage.schema import baselines, nights
from unstuck.recovery.storage.store import Store


class StoredBaseline:
    def __init__(self, store: Store, job: str) -> None:
        self._store, self._job = store, job

    def nights(self) -> list[dict[str, Any]]:
        """The oldest first."""
        query = select(nights.c.night).where(nights.c.job == self._job).order_by(nights.c.number)
        return [row["night"] for row in self._store.read(query)]

    def add(self, task: str, site: str, night: Mapping[str, Any], keep: int) -> None:
        job = self._job
        with self._store.transaction() as connection:
            number = (connection.scalar(select(baselines.c.runs).where(baselines.c.job == job)) or 0) + 1
            if number == 1:
                connection.execute(insert(baselines).values(job=job, task=task, site=site, runs=0, fitted_at=0))
            connection.execute(update(baselines).where(baselines.c.job == job).values(runs=number))
            connection.execute(insert(nights).values(job=job, number=number, night=night))
            connection.execute(delete(nights).where(nights.c.job == job, nights.c.number <= number - keep))

    def model(self) -> bytes | None:
        rows = self._store.read(select(baselines.c.model).where(baselines.c.job == self._job))
        return rows[0]["model"] if rows else None

    def claim_fitting(self, every: int) -> bool:
        """True, for one caller, when so many runs have passed since the last claim."""
        due = update(baselines).where(baselines.c.job == self._job, baselines.c.runs >= baselines.c.fitted_at + every)
        return bool(self._store.execute(due.values(fitted_at=baselines.c.runs)).rowcount)

    def keep_model(self, model: bytes) -> None:
        self._store.execute(update(baselines).where(baselines.c.job == self._job).values(model=model))

    def forget(self) -> None:
        with self._store.transaction() as connection:
            for table in (baselines, nights):
                connection.execute(delete(table).where(table.c.job == self._job))


def list_baselines(store: Store) -> list[dict[str, Any]]:
    has_model = (func.coalesce(func.length(baselines.c.model), 0) > 0).label("has_model")
    columns = baselines.c.job, baselines.c.task, baselines.c.site, baselines.c.runs
    return store.read(select(*columns, has_model).order_by(baselines.c.task, baselines.c.site))
