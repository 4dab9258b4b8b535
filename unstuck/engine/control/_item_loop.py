"""A `for_each` whose rounds are work items: it has a `key`, `on_error` or `results`."""

from __future__ import annotations

import contextlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace

from unstuck.agent.history import SIGNED_IN
from unstuck.agent.verify.held import WriteHeld
from unstuck.agent.verify.writes import is_login
from unstuck.core.errors import TaskError
from unstuck.core.incident import Incident, Stop
from unstuck.core.items import ItemStatus, WorkItem, changes
from unstuck.core.redaction import MASK
from unstuck.core.task import Step, walk
from unstuck.core.trace import Symptom
from unstuck.engine.interpreter import Interpreter
from unstuck.engine.replay import meet_preconditions
from unstuck.engine.run import Stuck
from unstuck.engine.step_ids import Position
from unstuck.engine.step_runner import run_step
from unstuck.engine.work_items import ItemRunner
from unstuck.tasks.keys import key_cells, keyed_loops, keys_of
from unstuck.tasks.tables import Item, result_cells, write_output
from unstuck.tasks.variables import expand

# Runs the loop's steps for one item, under a path.
Round = Callable[[Item, str], Awaitable[None]]


class ItemLoop:
    def __init__(self, interpreter: Interpreter, step: Step, at: Position, items: Sequence[Item]) -> None:
        self._interpreter, self._run, self._step, self._at, self._items = interpreter, interpreter.run, step, at, items
        number = next((n for n, each in enumerate(keyed_loops(interpreter.task)) if each is step), 0)
        self._runner = ItemRunner(interpreter, step.steps, replace(self._run.scope, loop=number))
        self._results = step.results and expand(step.results, self._run.names, step.place)
        self._start = self._run.world.history.checkpoint.copy()
        self._failures = self._skipped = 0
        self._places = self._enter_items()

    async def run(self, segments: Sequence[str], done_before: set[str], run_round: Round) -> None:
        run, step = self._run, self._step
        try:
            for done, (item, index, segment) in enumerate(zip(self._items, self._places, segments, strict=True)):
                if segment in done_before:
                    run.items[index] = replace(run.items[index], status=ItemStatus.DONE, reason="")
                    continue
                run.record.add("round", step=self._interpreter.number_of(step), done=done, of=len(self._items))
                await self._work_on(item, index, f"{self._at.path}/{segment}", run_round)
        finally:
            self._write_files()
        self._runner.close()
        if self._skipped:
            run.record.add("note", text=f"{self._skipped} of {len(self._items)} items were done by earlier runs.")
        if any(run.items[index].status is ItemStatus.HELD for index in self._places):
            raise WriteHeld

    def _enter_items(self) -> list[int]:
        run, step = self._run, self._step
        keys = keys_of(step, self._items, run.names) if step.key else [_first_cell(each) for each in self._items]
        known = {each.id: each for each in run.items if each.id}
        places = [
            self._runner.add(key, run.inputs.of(item, run.names, step.name or "item"), is_keyed=bool(step.key))
            for key, item in zip(keys, self._items, strict=True)
        ]
        for item in (run.items[index] for index in places):
            # An outer loop has come round again.
            if item.id in known and (changed := changes(known[item.id].inputs, item.inputs)):
                fix = "Add to the key what tells them apart."
                raise TaskError(f'the key "{item.key}" is that of two items: {changed[0]}', fix, step.place)
        return places

    async def _work_on(self, item: Item, index: int, path: str, run_round: Round) -> None:
        run, runner, incidents = self._run, self._runner, len(self._run.incidents)
        key_values = key_cells(self._step, item) if self._step.key else [run.items[index].key]
        try:
            with run.questions.about_an_item():
                was_run = await runner.work_on(index, key_values, path, lambda root: run_round(item, root))
        except TaskError:
            # Such as an empty cell that a step looks for.
            if self._step.on_error != "next":
                raise
            was_run = True
        now = run.items[index]
        if not was_run and now.status is ItemStatus.DONE:
            self._skipped += 1
            self._interpreter.restore_outputs(now.outputs)
        elif now.status is ItemStatus.DONE:
            self._interpreter.resumption.note_item_done()
            self._failures = 0
        elif was_run:
            if now.status is not ItemStatus.HELD:
                self._stop_unless_items_own(now, incidents)
            await self._return_to_start()

    def _stop_unless_items_own(self, item: WorkItem, first_incident: int) -> None:
        """Raises Stop, unless the trouble is this item's alone and the loop may go on past it."""
        run, stop, earlier = self._run, self._runner.stop, self._runner.earlier
        reason, in_doubt = f'item "{item.key}": {item.reason}', item.status is ItemStatus.IN_DOUBT
        # The item's last incident, if it is still open.
        unresolved = next((each for each in run.incidents[first_incident:][-1:] if not each.resolved), None)
        goes_on = self._step.on_error == "next" or (in_doubt and bool(self._step.key))
        if stop and (stop.final or not goes_on or self._is_locked_out(unresolved)):
            raise Stop(stop.status, reason, final=stop.final, incident=stop.incident)
        if not in_doubt and unresolved and unresolved.outage:
            raise Stop("failed", f"the site is down, so the other items were left; {reason}", final=True)
        # Items that fail every night must not keep the new ones after them from being tried.
        self._failures += not earlier or earlier.status is ItemStatus.PENDING
        if self._failures >= run.world.policy.failed_items:
            reason = f"{self._failures} items in a row were not done, so the others were left. The last was {reason}"
            raise Stop("failed", reason, final=True)

    def _is_locked_out(self, unresolved: Incident | None) -> bool:
        """The next item would only try a rejected password again, or meet the same CAPTCHA."""
        run, failed = self._run, self._interpreter.last_failed
        if failed and (is_login(run.world, failed) or (failed.trouble and failed.trouble.needs_setting)):
            return True
        if run.world.history.login and not run.tracker.beliefs.believes(SIGNED_IN):
            return True
        return bool(unresolved and (unresolved.symptom == Symptom.LOGIN_PAGE or unresolved.cause == "human_check"))

    async def _return_to_start(self) -> None:
        """Loads the page on which the loop began, so that nothing of this item is left in the next one's form."""
        run, interpreter = self._run, self._interpreter
        interpreter.disown_writes()
        if not self._start.url:
            return
        run.world.history.return_to(self._start)
        run.tracker.give_up([run.world.history.checkpoint.fact])
        # If it cannot be done, the next step that needs this page says why.
        with contextlib.suppress(Stuck):
            look = interpreter.start(self._step, self._at.child("return"), Step("test", place=self._step.place))
            await meet_preconditions(run, look, run_step)

    def _write_files(self) -> None:
        run, folder, clean = self._run, self._interpreter.task.folder, self._run.world.redactor.clean_output
        for step in walk(self._step.steps) if self._skipped else ():
            if step.to and step.name in run.outputs and f"${{{self._step.name}" not in step.to:
                with contextlib.suppress(TaskError):
                    file = folder / expand(step.to, run.names, step.place)
                    write_output(file, clean(run.outputs[step.name]), column=step.name)
        if not self._results or (self._run.options.is_rehearsal and self._run.options.dry_run):
            return
        rows = run.item_results.setdefault(self._results, {})
        for item, index in zip(self._items, self._places, strict=True):
            cells = dict(item) if isinstance(item, Mapping) else {self._step.name or "item": item}
            cells |= {name: value for name, value in run.items[index].inputs.items() if name in cells and MASK in value}
            summary = run.world.redactor.clean(run.items[index].as_row())
            del summary["key"]
            rows[index] = result_cells(clean(cells), clean(run.items[index].outputs), summary)
        write_output(folder / self._results, list(rows.values()))


def _first_cell(item: Item) -> str:
    return str(next(iter(item.values()), "")) if isinstance(item, Mapping) else item
