"""Takes a person's word for what became of a write in doubt, or of a keyed item, while no run is at it."""

from __future__ import annotations

from dataclasses import dataclass, replace

from sqlalchemy import select

from unstuck.core.errors import TaskError
from unstuck.core.items import ItemStatus, WorkItem, item_at
from unstuck.core.redaction import Redactor
from unstuck.core.safety.ledger import Entry, Ledger
from unstuck.core.safety.write_states import UNSETTLED, WriteEvent, WriteState
from unstuck.recovery.storage.databases import Databases
from unstuck.recovery.storage.items import StoredItems
from unstuck.recovery.storage.ledger import StoredLedger
from unstuck.recovery.storage.schema import leases
from unstuck.recovery.storage.schema import ledger as ledger_table
from unstuck.recovery.storage.store import Store


@dataclass(frozen=True, slots=True)
class Doubt:
    # The job, or the item, under which the ledger has it.
    job: str
    entry: Entry
    item: WorkItem | None

    @property
    def id(self) -> str:
        return f"{self.job} {self.entry.path}"

    @property
    def holder(self) -> str | None:
        return self.item.holder or None if self.item else None

    @property
    def is_released(self) -> bool:
        """A person has said that it did not take effect. They can take that back until a run has sent it again."""
        return self.entry.status is WriteState.RETRYABLE


def stored_items(store: Store) -> StoredItems:
    return StoredItems(Databases(store), StoredLedger(store, "", Redactor()), Redactor())


def open_doubts(store: Store) -> list[Doubt]:
    """Without those that a worker of the fleet is at."""
    states = [each.value for each in (*UNSETTLED, WriteState.RETRYABLE)]
    jobs = store.read(select(ledger_table.c.job).where(ledger_table.c.standing.in_(states)).distinct())
    leased, items, found = {row["job"] for row in store.read(select(leases.c.job))}, stored_items(store), []
    for job in (row["job"] for row in jobs):
        for entry in StoredLedger(store, job, Redactor()).read():
            if entry.in_doubt or (entry.status is WriteState.RETRYABLE and entry.data.get("is_settled")):
                found.append(Doubt(job, entry, items.find(job) if item_at(entry.path) else None))
    is_open = (each for each in found if not (each.is_released and each.item and each.item.status is ItemStatus.DONE))
    return [each for each in is_open if not leased & {each.job, each.holder}]


def settle_doubt(store: Store, doubt_id: str, *, took_effect: bool) -> bool:
    """False if it is not open, or not in this database. Raises AlreadyRunning while its job runs."""
    with store.lock_job(doubt_id.partition(" ")[0]):
        doubt = next((each for each in open_doubts(store) if each.id == doubt_id), None)
        if not doubt or (doubt.is_released and not took_effect):
            return False
        items = stored_items(store)
        if doubt.item and items.is_taken(doubt.item):
            return False
        if doubt.item:
            settle_item(items, doubt.item, took_effect=took_effect)
        else:
            _settle(Ledger(StoredLedger(store, doubt.job, Redactor())), doubt.entry, took_effect=took_effect)
    return True


def _settle(ledger: Ledger, doubt: Entry, *, took_effect: bool) -> None:
    """`is_settled` makes the next run go on from here."""
    if took_effect:
        ledger.done(doubt.path, doubt.action, doubt.step, arrival={"wrote": True}, is_settled=True)
    else:
        ledger.doubt(doubt.path, str(doubt), is_settled=True)
        ledger.settle(doubt.path, WriteEvent.DISPROVE)


def settle_item(stored: StoredItems, item: WorkItem, *, took_effect: bool) -> WorkItem:
    ledger = Ledger(storage := stored.ledger_of(item.id))
    released = [each for each in storage.read() if each.status is WriteState.RETRYABLE and each.data.get("is_settled")]
    doubts = ledger.in_doubt() or (released if took_effect and item.status is not ItemStatus.DONE else [])
    if not doubts and (item.status is ItemStatus.DONE or not took_effect):
        fix = "To have it done again from its first step, use `unstuck items forget`."
        raise TaskError(f'item "{item.key}" is {item.status}, and has no write in doubt', fix)
    for doubt in doubts:
        _settle(ledger, doubt, took_effect=took_effect)
    if not took_effect:
        item = replace(item, status=ItemStatus.PENDING, reason="the next run sends its write again")
    elif doubts and (doubts[0].path != item.last_step or any(each.was_refused for each in storage.read())):
        item = replace(item, status=ItemStatus.PENDING, reason="the next run goes on after that write")
    else:
        item = replace(item, status=ItemStatus.DONE, reason="a person said so")
    stored.release(item)
    return item
