"""Remembers a table's rows between runs. A row is identified by its cells, so an edited row looks new."""

from __future__ import annotations

from unstuck.batch.jobs import Jobs
from unstuck.core.errors import SetupError
from unstuck.core.redaction import Redactor
from unstuck.core.safety.ledger import Entry
from unstuck.core.safety.write_states import WriteState
from unstuck.options import Options
from unstuck.recovery.storage.databases import Databases
from unstuck.recovery.storage.ledger import FINISHED, StoredLedger
from unstuck.recovery.storage.store import Store

_HISTORY_KEY = "rows"


def check_row_history(databases: Databases, jobs: Jobs, options: Options) -> None:
    """Refuse to start if a new row could be an edited copy of one that has already written. Then store the rows."""
    stores, now = databases.all(), [job.prepared.job for job in jobs]
    ledgers = [StoredLedger(store, jobs.name, Redactor()) for store in stores]
    before = {job for ledger in ledgers for entry in ledger.read() for job in entry.data["jobs"]}
    # Keep removed rows in the history, since one may later come back edited.
    gone = [job for job in before.difference(now) if not options.fresh and _must_not_repeat(stores, job, options)]
    if gone and not before.issuperset(now):
        did = "has written" if options.resume else "has a write in doubt"
        raise SetupError(
            f"a row that {did} was changed or removed, and other rows are new, so it might be done twice",
            "Put the rows and columns back as they were, or take out what is done and run with --fresh. "
            "With --key, rows may come and go.",
            jobs.table,
        )
    ledgers[0].write(Entry(_HISTORY_KEY, "", WriteState.DONE, data={"jobs": now + gone}))


def _must_not_repeat(stores: list[Store], job: str, options: Options) -> bool:
    entries = [entry for store in stores for entry in StoredLedger(store, job, Redactor()).read()]
    return any(each.in_doubt or (options.resume and (each.wrote or each.path == FINISHED)) for each in entries)
