"""A job's ledger for attempts that may overlap: only the latest to claim it can write."""

from __future__ import annotations

import contextlib
import hashlib
import os
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, delete, literal, select

from unstuck.core.redaction import Redactor
from unstuck.recovery.storage.backends import replacing
from unstuck.recovery.storage.ledger import StoredLedger
from unstuck.recovery.storage.schema import files, leases, ledger
from unstuck.recovery.storage.store import Store


class LeaseLost(Exception):
    """Another attempt has claimed the job."""


def take_turn(store: Store, queue: str, now: float, gap: float) -> float:
    """Leases the start of a queue's jobs for `gap` seconds. Returns 0, or how long another's lease has yet to run."""
    # No job's id starts like this.
    name = f"turn {hashlib.blake2b(queue.encode(), digest_size=8).hexdigest()}"
    with store.transaction():
        rows = store.read(select(leases.c.holder).where(leases.c.job == name))
        # A time far ahead is from a clock that has since been put back.
        if rows and 0 < (early := float(rows[0]["holder"]) + gap - now) < 2 * gap + 60:
            return early
        store.put(leases, {"job": name, "holder": repr(now)})
    return 0.0


class LeasedLedger(StoredLedger):
    def __init__(self, store: Store, job: str, redactor: Redactor, owner: str = "") -> None:
        super().__init__(store, job, redactor)
        self._holder = f"{os.urandom(12).hex()} {owner}"
        self._ours = (leases.c.job == job) & (leases.c.holder == self._holder)

    def claim(self) -> None:
        self._store.put(leases, {"job": self.job, "holder": self._holder})

    def rivals(self, prefix: str) -> list[str]:
        """The owners of the other leases whose job ids start with `prefix`."""
        query = select(leases.c.holder).where(leases.c.job.between(prefix, f"{prefix}g"), leases.c.job != self.job)
        return [row["holder"].partition(" ")[2] for row in self._store.read(query)]

    def owner(self) -> str | None:
        """Of the job's lease, whichever attempt holds it."""
        rows = self._store.read(select(leases.c.holder).where(leases.c.job == self.job))
        return rows[0]["holder"].partition(" ")[2] if rows else None

    def check(self) -> None:
        if not self._store.read(select(leases.c.job).where(self._ours)):
            raise LeaseLost

    @contextlib.contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self._store.transaction() as connection:
            if not connection.scalar(select(leases.c.job).where(self._ours).with_for_update(read=True)):
                raise LeaseLost
            yield connection

    def _put(self, row: dict[str, Any], *, durable: bool) -> None:
        # One statement checks the lease and writes, so that no pause can come between the two.
        values = select(*(literal(value, ledger.c[name].type) for name, value in row.items())).where(self._ours)
        statement = self._store.backend.insert(ledger).from_select(list(row), values.with_for_update(read=True))
        if not self._store.execute(
            replacing(statement, ledger).execution_options(preserve_rowcount=True), durable=durable
        ).rowcount:
            raise LeaseLost

    def keep_file(self, name: str, content: bytes) -> None:
        self.check()
        self._store.put(files, {"job": self.job, "name": name, "content": content})

    def files(self) -> dict[str, bytes]:
        return {row["name"]: row["content"] for row in self._store.read(select(files).where(files.c.job == self.job))}

    def revoke(self) -> None:
        self._store.execute(delete(leases).where(leases.c.job == self.job))

    def discard(self, *, even_doubts: bool = False) -> None:
        """Deletes the lease, so that no attempt can write. A write in doubt is kept, and blocks the job."""
        self.revoke()
        doubted = not even_doubts and any(entry.in_doubt for entry in self.read())
        with self._store.transaction() as connection:
            for table in (files, *[ledger] * (not doubted)):
                connection.execute(delete(table).where(table.c.job == self.job))
