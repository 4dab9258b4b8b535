"""Which rows a table had at its last run. A row is known by its cells, so one that is edited looks like a new one."""

from __future__ import annotations

from unstuck.batch.jobs import Jobs
from unstuck.core.errors import SetupError
from unstuck.core.redaction import Redactor
from unstuck.core.safety.ledger import Entry, EntryStatus
from unstuck.options import Options
from unstuck.recovery.storage.ledger import FINISHED, StoredLedger
from unstuck.recovery.storage.store import Store

_ROLL = "rows"


def call_roll(store: Store, jobs: Jobs, options: Options) -> None:
    """Refuses to start where a new row may be an old one, edited, that must not write again."""
    book, now = StoredLedger(store, jobs.name, Redactor()), [job.prepared.job for job in jobs]
    before = {job for entry in book.read() for job in entry.data["jobs"]}
    # Those that left while no row was new stay on the roll, as one may yet come back edited.
    gone = [job for job in before.difference(now) if not options.fresh and _matters(store, job, options)]
    if gone and not before.issuperset(now):
        did = "has written" if options.resume else "has a write in doubt"
        raise SetupError(
            f"a row that {did} was changed or removed, and other rows are new, so it might be done twice",
            "Put the rows and columns back as they were, or take out what is done and run with --fresh.",
            jobs.table,
        )
    book.write(Entry(_ROLL, "", EntryStatus.DONE, data={"jobs": now + gone}))


def _matters(store: Store, job: str, options: Options) -> bool:
    entries = StoredLedger(store, job, Redactor()).read()
    return any(each.in_doubt or (options.resume and (each.wrote or each.path == FINISHED)) for each in entries)
