"""Stores one job's write ledger in the database."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from contextlib import AbstractContextManager
from itertools import islice
from typing import Any, Self

from sqlalchemy import Connection, delete, select

from unstuck.core.redaction import Redactor
from unstuck.core.safety.ledger import Entry
from unstuck.core.safety.write_states import UNSETTLED, WriteState
from unstuck.recovery.storage.schema import ledger
from unstuck.recovery.storage.store import Store

# The only entry left after a job passes.
FINISHED = "finished"


class StoredLedger:
    def __init__(self, store: Store, job: str, redactor: Redactor) -> None:
        self._store, self.job, self._redactor = store, job, redactor

    def of_item(self, store: Store, item_id: str) -> Self:
        """The ledger of an item, which this job writes on the same terms as its own."""
        other = copy.copy(self)
        other._store, other.job = store, item_id
        return other

    def read(self) -> list[Entry]:
        rows = self._store.read(select(ledger).where(ledger.c.job == self.job))
        unseal = self._redactor.unseal
        return [Entry(r["path"], r["action"], WriteState(r["standing"]), r["step"], unseal(r["data"])) for r in rows]

    def write(self, entry: Entry) -> None:
        row = {"job": self.job, "path": entry.path, "standing": entry.status.value, "step": entry.step}
        masked: dict[str, Any] = {
            "action": self._redactor.clean(entry.action),
            "data": self._redactor.seal(entry.data),
        }
        if "value" in entry.data:
            masked["data"]["value"] = self._redactor.seal(entry.data["value"], is_output=True)
        self._put(row | masked, durable=entry.in_doubt)

    def _put(self, row: dict[str, Any], *, durable: bool) -> None:
        self._store.execute(self._store.backend.upsert(ledger), row, durable=durable)

    def transaction(self) -> AbstractContextManager[Connection]:
        return self._store.transaction()

    def drop(self, *states: WriteState) -> None:
        """Deletes the entries in these states. It belongs in a `transaction`."""
        in_states = ledger.c.standing.in_([each.value for each in states])
        self._store.execute(delete(ledger).where(ledger.c.job == self.job, in_states))

    def clear(self, but: Entry | None = None) -> None:
        with self.transaction():
            self.drop(*WriteState)
            if but:
                self.write(but)


def unsettled_jobs(store: Store, prefix: str) -> list[str]:
    unsettled = ledger.c.standing.in_([each.value for each in UNSETTLED])
    query = select(ledger.c.job).where(ledger.c.job.between(prefix, f"{prefix}g"), unsettled).distinct()
    return [row["job"] for row in store.read(query)]


def forget_finished(store: Store, jobs: Iterable[str]) -> None:
    """Clears the jobs' finished marks, so that resuming this batch does not skip what an earlier batch finished."""
    remaining = iter(jobs)
    while some := list(islice(remaining, 500)):
        store.execute(delete(ledger).where(ledger.c.path == FINISHED, ledger.c.job.in_(some)))
