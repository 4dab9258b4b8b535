"""Stores the keyed work items. Each has a row with its status, and a ledger of its own until it is done."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from sqlalchemy import ColumnElement, func, select, true

from unstuck.core.errors import AlreadyRunning
from unstuck.core.items import ItemScope, ItemStatus, WorkItem, item_at
from unstuck.core.redaction import Redactor
from unstuck.core.safety.ledger import Entry
from unstuck.core.safety.write_states import WriteState
from unstuck.recovery.storage.databases import Databases
from unstuck.recovery.storage.ledger import StoredLedger
from unstuck.recovery.storage.schema import items, leases
from unstuck.recovery.storage.store import Store


class StoredItems:
    """The items as one job sees them. It is also that job's `LedgerStorage`, which puts an item's entries with it."""

    def __init__(self, databases: Databases, job_ledger: StoredLedger, redactor: Redactor) -> None:
        self._databases, self._job_ledger, self._redactor = databases, job_ledger, redactor
        # The database of each claimed item that is not in the run's own.
        self._homes: dict[str, Store] = {}

    def read(self) -> Sequence[Entry]:
        return self._job_ledger.read()

    def write(self, entry: Entry) -> None:
        item_id = item_at(entry.path)
        (self.ledger_of(item_id) if item_id else self._job_ledger).write(entry)

    def ledger_of(self, item_id: str) -> StoredLedger:
        return self._job_ledger.of_item(self._homes.get(item_id, self._databases.own), item_id)

    def find(self, item_id: str) -> WorkItem | None:
        return next(iter(self._where(items.c.id == item_id)), None)

    def every(self) -> list[WorkItem]:
        return sorted(self._where(true()), key=lambda item: item.changed_at)

    def unfinished(self, scope: ItemScope) -> list[WorkItem]:
        return self._where(_in_task(scope) & (items.c.status != ItemStatus.DONE.value))

    def of_task(self, name: str) -> list[WorkItem]:
        """As their rows have them, without a look at each one's ledger."""
        return [self._from_row(row) for row in self._databases.own.read(select(items).where(items.c.task == name))]

    def held_by(self, job: str) -> list[WorkItem]:
        return self._where(items.c.holder == job)

    def latest_of_loops(self, scope: ItemScope) -> dict[int, tuple[str, str]]:
        """For each keyed loop of the task, the digest of the steps and the file that it was last run with."""
        columns = items.c.loop, items.c.steps, items.c.file
        query = select(*columns, func.max(items.c.changed_at).label("at")).where(_in_task(scope)).group_by(*columns)
        rows = [row for store in self._databases.all() for row in store.read(query)]
        return {row["loop"]: (row["steps"], row["file"]) for row in sorted(rows, key=lambda row: row["at"])}

    def others_wrote(self, item: WorkItem, since: float) -> bool:
        has_written = items.c.status.in_([ItemStatus.DONE.value, ItemStatus.IN_DOUBT.value])
        query = select(items.c.id).where(_in_task(item.scope), has_written, items.c.changed_at > since).limit(1)
        return any(store.read(query.where(items.c.id != item.id)) for store in self._databases.all())

    def claim(self, item: WorkItem) -> WorkItem | None:
        """Takes the item unless it is done, and returns it as it was. Raises AlreadyRunning if another job has it."""
        with self._databases.exclusively():
            # This finds the item's database, whose transaction then keeps other machines out.
            self.find(item.id)
            with self.ledger_of(item.id).transaction():
                earlier = self.find(item.id)
                if earlier and earlier.status is ItemStatus.DONE:
                    return earlier
                if earlier and self.is_taken(earlier):
                    raise AlreadyRunning(f"run {earlier.run} is working on it", "Wait for that run to end.")
                self._put(replace(item, status=ItemStatus.PENDING, holder=self._job_ledger.job))
        return earlier

    def is_taken(self, item: WorkItem) -> bool:
        if item.holder in ("", self._job_ledger.job):
            return False
        if self._databases.own.read(select(leases.c.job).where(leases.c.job == item.holder)):
            return True
        try:
            with self._databases.lock_job(item.holder):
                return False
        except AlreadyRunning:
            return True

    def release(self, item: WorkItem) -> None:
        ledger = self.ledger_of(item.id)
        with ledger.transaction():
            self._put(replace(item, holder=""))
            if item.status is ItemStatus.DONE:
                # These were optional. A refusal that is entered from now on is of a late write, and undoes the item.
                ledger.drop(WriteState.FAILED)

    def forget(self, item: WorkItem) -> None:
        ledger = self.ledger_of(item.id)
        with ledger.transaction() as connection:
            connection.execute(items.delete().where(items.c.id == item.id))
            ledger.drop(*WriteState)

    def _put(self, item: WorkItem) -> None:
        row, redactor = asdict(replace(item, changed_at=time.time())), self._redactor
        row |= redactor.clean({**row.pop("scope"), "key": item.key, "reason": item.reason})
        row |= {"inputs": redactor.clean_output(item.inputs), "outputs": redactor.seal(item.outputs, is_output=True)}
        self._homes.get(item.id, self._databases.own).put(items, row | {"status": item.status.value})

    def _where(self, condition: ColumnElement[bool]) -> list[WorkItem]:
        found: dict[str, WorkItem] = {}
        for store in self._databases.all():
            for row in store.read(select(items).where(condition)):
                if row["id"] not in found or found[row["id"]].status is not ItemStatus.DONE:
                    if store is not self._databases.own:
                        self._homes[row["id"]] = store
                    found[row["id"]] = self._item(row)
        return list(found.values())

    def _from_row(self, row: dict[str, Any]) -> WorkItem:
        scope = ItemScope(row.pop("task"), row.pop("site"), row.pop("loop"))
        row |= {"status": ItemStatus(row["status"]), "outputs": self._redactor.unseal(row["outputs"])}
        return WorkItem(**row, scope=scope)

    def _item(self, row: dict[str, Any]) -> WorkItem:
        """Its ledger outweighs its row, which a crash or a late write may have left behind."""
        item = self._from_row(row)
        entries = self.ledger_of(item.id).read()
        if item.status is not ItemStatus.IN_DOUBT and (doubts := [each for each in entries if each.in_doubt]):
            return replace(item, status=ItemStatus.IN_DOUBT, reason=str(doubts[0]))
        if item.status is ItemStatus.DONE and (late := [each for each in entries if each.was_refused]):
            reason = f"step {late[0].step}, {late[0].action}: its write came late, and was refused"
            return replace(item, status=ItemStatus.FAILED, reason=reason)
        return item


def doubts_of_job(store: Store, job: str) -> list[Entry]:
    """The writes in doubt of a job that did not end by itself, with those of the item that it was working on."""
    stored = StoredItems(Databases(store), StoredLedger(store, job, Redactor()), Redactor())
    of_items = (entry for item in stored.held_by(job) for entry in stored.ledger_of(item.id).read())
    return [entry for entry in (*stored.read(), *of_items) if entry.in_doubt]


def _in_task(scope: ItemScope) -> ColumnElement[bool]:
    return items.c.id.between(scope.prefix, f"{scope.prefix}g")
