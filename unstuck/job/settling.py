"""Takes a person's word for what became of a keyed item."""

from __future__ import annotations

from dataclasses import replace

from unstuck.core.errors import TaskError
from unstuck.core.items import ItemStatus, WorkItem
from unstuck.core.safety.ledger import Ledger
from unstuck.core.safety.write_states import WriteEvent
from unstuck.recovery.storage.items import StoredItems


def settle_item(stored: StoredItems, item: WorkItem, *, took_effect: bool) -> WorkItem:
    ledger = Ledger(storage := stored.ledger_of(item.id))
    doubts = ledger.in_doubt()
    if not doubts and (item.status is ItemStatus.DONE or not took_effect):
        fix = "To have it done again from its first step, use `unstuck items forget`."
        raise TaskError(f'item "{item.key}" is {item.status}, and has no write in doubt', fix)
    for doubt in doubts:
        if took_effect:
            ledger.done(doubt.path, doubt.action, doubt.step, arrival={"wrote": True}, is_settled=True)
        else:
            ledger.settle(doubt.path, WriteEvent.DISPROVE)
    if not took_effect:
        item = replace(item, status=ItemStatus.PENDING, reason="the next run sends its write again")
    elif doubts and (doubts[0].path != item.last_step or any(each.was_refused for each in storage.read())):
        item = replace(item, status=ItemStatus.PENDING, reason="the next run goes on after that write")
    else:
        item = replace(item, status=ItemStatus.DONE, reason="a person said so")
    stored.release(item)
    return item
