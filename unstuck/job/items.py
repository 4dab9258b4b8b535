"""What a job needs to know of its task's keyed items, before it starts and after it ends."""

from __future__ import annotations

import os
from pathlib import Path

from unstuck.core.errors import TaskError
from unstuck.core.incident import Result
from unstuck.core.items import ItemStatus
from unstuck.core.task import Step
from unstuck.engine.run import Run
from unstuck.engine.step_ids import steps_digest
from unstuck.engine.work_items import changed_since_done
from unstuck.job.preparation import Prepared
from unstuck.recovery.storage.databases import Databases
from unstuck.recovery.storage.items import StoredItems
from unstuck.recovery.storage.ledger import StoredLedger
from unstuck.tasks.keys import keyed_loops


def check_item_history(prepared: Prepared, stored: StoredItems) -> None:
    """Raises TaskError if the stored items would be taken for those of other steps."""
    task, latest = prepared.task, stored.latest_of_loops(prepared.scope)
    bodies = [task.steps] if prepared.options.key else [each.steps for each in keyed_loops(task)]
    now, here = [steps_digest(each) for each in bodies], os.path.realpath(task.place.file)
    for steps, file in latest.values() if prepared.task_file else ():
        if steps not in now and file != here and Path(file).is_file():
            cause = f"{file} has the same name and site and other steps, and its items would count as this task's"
            raise TaskError(cause, "Give this task a `name` of its own. If it replaces that one, delete that.", here)
    if not prepared.options.key:
        _check_loop_order(keyed_loops(task), {at: steps for at, (steps, _) in latest.items()}, now)


def _check_loop_order(loops: list[Step], before: dict[int, str], now: list[str]) -> None:
    """Keyed loops are told apart by their order. One that has moved would find none of its items done."""
    for number, (step, steps) in enumerate(zip(loops, now, strict=True)):
        left = [at for at in before if before[at] == steps and now[at : at + 1] != [steps]]
        if left and before.get(number) != steps:
            cause = f"this was keyed loop {left[0] + 1} of the task and is now {number + 1}"
            fix = "Keep the keyed loops in their order, and put a new one after them or in a task of its own."
            raise TaskError(f"{cause}, so its items would be done again", fix, step.place)


def warn_of_other_doubts(run: Run) -> None:
    """An item that has left the file would otherwise never be heard of again."""
    seen = {item.id for item in run.items}
    for item in run.stored_items.unfinished(run.scope):
        if item.status is ItemStatus.IN_DOUBT and item.id not in seen and not run.stored_items.is_taken(item):
            run.warn(f'item "{item.key}" is not among this run\'s items, and is still in doubt: {item.reason}')


def result_if_done(prepared: Prepared, databases: Databases, *, is_first: bool = True) -> Result | None:
    """For a job that is a keyed row. One that is done needs no browser and no record."""
    redactor, options = prepared.redactor, prepared.options
    stored = StoredItems(databases, StoredLedger(databases.own, prepared.job, redactor), redactor)
    if is_first:
        check_item_history(prepared, stored)
    done = stored.find(prepared.scope.id_of(options.key or ""))
    if not done or done.status is not ItemStatus.DONE:
        return None
    inputs = redactor.clean_output(prepared.inputs.of(options.item, prepared.names))
    warnings = [each for each in [changed_since_done(done, inputs)] if each]
    outputs = redactor.clean_output(done.outputs)
    return Result("passed", None, done.run, prepared.task.name, outputs, warnings=warnings, items=[done.as_row()])
