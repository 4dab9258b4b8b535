"""The mark that a passed run leaves in the ledger, and what `--resume` makes of it."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Mapping

from unstuck.core.digest import digest
from unstuck.core.errors import SetupError, TaskError
from unstuck.core.items import item_at
from unstuck.core.safety.ledger import Entry
from unstuck.core.safety.write_states import WriteState
from unstuck.core.task import Task, walk
from unstuck.engine.run import Run
from unstuck.engine.step_ids import Outline, row_segments, steps_digest
from unstuck.job.preparation import Prepared
from unstuck.recovery.storage.ledger import FINISHED
from unstuck.tasks.grammar import verb_named
from unstuck.tasks.tables import items_of


def finished_entry(run: Run, task: Task) -> Entry:
    loops = tuple(f"{path}/" for path, _ in run.loops.values())
    written = [path for path in run.world.ledger.written() if not item_at(path)]
    data = {
        "wrote": bool(written),
        "value": run.outputs,
        "rows": {digest(key): rows for key, (_, rows) in run.loops.items()},
        "wrote_outside": any(not path.startswith(loops) for path in written),
    }
    return Entry(FINISHED, run.record.id, WriteState.DONE, data=data | _fingerprints(task))


def _fingerprints(task: Task) -> dict[str, str]:
    return {"file": digest(os.path.realpath(task.place.file)), "steps": steps_digest(task.steps)}


def finished_before(entries: Iterable[Entry], task: Task) -> Entry | None:
    """The entry of a run that finished this job. If both the file and the steps differ, that was another task."""
    finished = next((each for each in entries if each.path == FINISHED), None)
    if finished and all(
        finished.data.get(name, fingerprint) != fingerprint for name, fingerprint in _fingerprints(task).items()
    ):
        cause = f"run {finished.action} finished another task with this name, start and variables"
        raise SetupError(cause, "Give each task a `name` of its own, or run without --resume.", task.place.file)
    return finished


def must_resume(entries: Iterable[Entry]) -> bool:
    """For a task with keys. Its items know what is done of them, so without other writes it can start from the top."""
    return any(
        each.data.get("wrote", True) if each.path == FINISHED else each.wrote or each.in_doubt or each.was_refused
        for each in entries
    )


def has_new_rows(finished: Entry, prepared: Prepared) -> bool:
    """Raises SetupError if it has, and they cannot be done without the risk of repeating a write."""
    before, now = finished.data.get("rows", {}), _rows_now(prepared)
    loops = [(set(before[key]), rows) for key, rows in now.items() if key in before]
    # A keyed loop may go through a list that the run reads from the site.
    if all(rows <= old for old, rows in loops) and not (prepared.has_keys and before.keys() - now.keys()):
        return False
    if prepared.has_keys and finished.data["wrote_outside"]:
        cause = f"there may be new items since run {finished.action} passed, which also wrote outside its loop"
        raise SetupError(cause, "Run without --resume, to do those steps again and the new items.", "--resume")
    run = finished.action
    fix = "Leave only the rows that are still to do, give the loop a `key`, and run without --resume."
    if not all(old <= rows for old, rows in loops):
        cause = f"some rows are new since run {run} passed, and others have changed or gone, so one might be done twice"
        raise SetupError(cause, fix, "--resume")
    if finished.data["wrote_outside"]:
        raise SetupError(
            f"some rows are new since run {run} passed, which also wrote outside its loop", fix, "--resume"
        )
    return True


def rows_done(finished: Entry) -> frozenset[tuple[str, str]]:
    return frozenset((key, row) for key, rows in finished.data.get("rows", {}).items() for row in rows)


def _rows_now(prepared: Prepared) -> Mapping[str, set[str]]:
    task, found = prepared.task, {}
    outline = Outline(task)
    for step in (each for each in walk(task.steps) if verb_named(each.verb).iterates):
        # A list that the run itself reads from the site is not known yet.
        with contextlib.suppress(TaskError):
            found[digest(outline.of(step)[1])] = set(row_segments(items_of(step, prepared.names, task.folder)))
    return found
