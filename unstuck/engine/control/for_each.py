"""`for_each`: runs steps for each item of a list or row of a file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from unstuck.agent.history import Arrival
from unstuck.agent.verify.held import WriteHeld
from unstuck.core.digest import digest
from unstuck.core.task import Step, walk
from unstuck.engine.control._item_loop import ItemLoop
from unstuck.engine.interpreter import ControlVerb, Interpreter
from unstuck.engine.step_ids import Position, row_segments
from unstuck.tasks.keys import no_key_caution, seems_to_write, unkeyed_loops
from unstuck.tasks.tables import Item, items_of


class _ForEach:
    def __init__(self, interpreter: Interpreter, step: Step, at: Position) -> None:
        self._interpreter, self._run, self._step, self._at = interpreter, interpreter.run, step, at
        self._name = step.name or "item"
        # The address at which the last round began.
        self._start = ""

    async def run(self) -> None:
        interpreter, run, step, at = self._interpreter, self._run, self._step, self._at
        items, outer = list(items_of(step, run.names, interpreter.task.folder, run.warn)), run.names.get(self._name)
        named, key = row_segments(items), interpreter.key_of(step)
        if not at.in_loop:
            run.loops[key] = at.path, named
        # What an earlier run wrote before the loop had a key would not be recognised.
        interpreter.resumption.check(at.path, [] if step.key else named)
        done_before = {segment for loop, segment in run.rows_done if loop == digest(key)}
        if step.key or step.on_error == "next" or step.results:
            await ItemLoop(interpreter, step, at, items).run(named, done_before, self._round)
        else:
            await self._run_rounds(items, named, done_before)
        run.names.pop(self._name, None)
        if outer is not None:
            run.names[self._name] = outer

    async def _run_rounds(self, items: Sequence[Item], segments: Sequence[str], done_before: set[str]) -> None:
        was_held = False
        for done, (item, segment) in enumerate(zip(items, segments, strict=True)):
            if segment in done_before:
                continue
            self._run.record.add("round", step=self._interpreter.number_of(self._step), done=done, of=len(items))
            try:
                await self._round(item, f"{self._at.path}/{segment}")
            except WriteHeld:
                was_held = True
                self._interpreter.disown_writes()
                self._return_to_start()
        if was_held:
            raise WriteHeld

    async def _round(self, item: Item, path: str) -> None:
        self._run.names[self._name] = item
        for password in self._run.inputs.passwords(self._run.names):
            self._run.world.redactor.add(password)
        self._note_start()
        with self._interpreter.round():
            await self._interpreter.block(self._step.steps, replace(self._at.round(""), path=path, item=item))
        self._caution_if_it_wrote(path)

    def _note_start(self) -> None:
        """After a lost reply, a round begins where the last one did."""
        history = self._run.world.history
        if history.checkpoint.lost:
            self._return_to_start()
        if not (history.checkpoint.posted or history.checkpoint.lost):
            self._start = history.checkpoint.url

    def _return_to_start(self) -> None:
        if self._start:
            self._run.world.history.follow(Arrival("", self._start))
            self._run.tracker.give_up([self._run.world.history.checkpoint.fact])

    def _caution_if_it_wrote(self, path: str) -> None:
        """A loop whose words gave it away has had its caution before the run began."""
        run, step = self._run, self._step
        if step.key or run.options.key or id(step) in run.cautioned:
            return
        run.cautioned.add(id(step))
        is_bare = any(each is step for each in unkeyed_loops(self._interpreter.task.steps))
        has_written = any(each.startswith(f"{path}/") for each in run.world.ledger.written())
        says_repeatable = any(each.repeatable for each in walk((step,)))
        if is_bare and has_written and not seems_to_write(step.steps) and not says_repeatable:
            run.record.add("note", text=no_key_caution(step))


async def _for_each(interpreter: Interpreter, step: Step, at: Position) -> None:
    await _ForEach(interpreter, step, at).run()


VERB = ControlVerb(_for_each)
