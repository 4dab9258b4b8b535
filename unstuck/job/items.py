"""What a job needs to know of its task's keyed items, before it starts and after it ends."""

from __future__ import annotations

from unstuck.core.errors import TaskError
from unstuck.core.incident import Result
from unstuck.core.items import ItemScope, ItemStatus
from unstuck.core.task import Task
from unstuck.engine.run import Run
from unstuck.engine.step_ids import steps_digest
from unstuck.engine.work_items import changed_since_done
from unstuck.job.preparation import Prepared
from unstuck.recovery.storage.databases import Databases
from unstuck.recovery.storage.items import StoredItems
from unstuck.recovery.storage.ledger import StoredLedger
from unstuck.tasks.keys import keyed_loops


def check_loop_order(task: Task, scope: ItemScope, stored: StoredItems) -> None:
    """Keyed loops are told apart by their order. One that has moved would find none of its items done."""
    loops = keyed_loops(task)
    before, now = stored.steps_of_loops(scope) if loops else {}, [steps_digest(each.steps) for each in loops]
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


def result_if_done(prepared: Prepared, databases: Databases) -> Result | None:
    """For a job that is a keyed row. One that is done needs no browser and no record."""
    redactor, options = prepared.redactor, prepared.options
    stored = StoredItems(databases, StoredLedger(databases.own, prepared.job, redactor), redactor)
    done = stored.find(prepared.scope.id_of(options.key or ""))
    if not done or done.status is not ItemStatus.DONE:
        return None
    inputs = redactor.clean_output(prepared.inputs.of(options.item, prepared.names))
    warnings = [each for each in [changed_since_done(done, inputs)] if each]
    outputs = redactor.clean_output(done.outputs)
    return Result("passed", None, done.run, prepared.task.name, outputs, warnings=warnings, items=[done.as_row()])
