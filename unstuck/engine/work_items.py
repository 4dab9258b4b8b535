"""Runs one work item: once, if it has a key, and with its failure or its doubt kept to itself."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace

from unstuck.agent.verify.held import WriteHeld
from unstuck.core.errors import AlreadyRunning, TaskError
from unstuck.core.incident import Stop
from unstuck.core.items import ItemScope, ItemStatus, WorkItem, changes, masked_like, root_path
from unstuck.core.safety.write_states import WriteState
from unstuck.core.task import Step
from unstuck.engine.interpreter import Interpreter
from unstuck.engine.run import Run
from unstuck.engine.step_ids import segments, steps_digest, wording

_POLL = 0.2


class ItemRunner:
    """For the items of one loop, or for the one that a job of `--rows` is."""

    def __init__(self, interpreter: Interpreter, steps: tuple[Step, ...], scope: ItemScope) -> None:
        self._interpreter, self._run, self._scope = interpreter, interpreter.run, scope
        self._steps, self._last_segment = steps_digest(steps), segments(map(wording, steps))[-1]
        self._file = "" if self._run.options.in_fleet else os.path.realpath(interpreter.task.place.file)
        # The place in the result of the last item that was done. A late write may still undo it.
        self._last_done: int | None = None
        # What ended the latest item, and how that item stood before this run.
        self.stop: Stop | None = None
        self.earlier: WorkItem | None = None

    def add(self, key: str, inputs: Mapping[str, str], *, is_keyed: bool) -> int:
        """Enters an item in the result, and returns its place there."""
        item_id = self._scope.id_of(key) if is_keyed else ""
        last_step = f"{root_path(item_id)}/{self._last_segment}"
        item = WorkItem(
            item_id, key, self._scope, inputs=inputs, steps=self._steps, last_step=last_step, file=self._file
        )
        self._run.items.append(replace(item, reason="it was not started"))
        return len(self._run.items) - 1

    async def work_on(
        self, index: int, key_values: Sequence[str], path: str, body: Callable[[str], Awaitable[None]]
    ) -> bool:
        """False if an earlier run did the item, or another has it. `body` takes the path under which its steps lie."""
        run, self.stop, self.earlier = self._run, None, None
        item = run.items[index] = replace(run.items[index], run=run.record.id, reason="it was cut short")
        if item.id:
            if not await self._claim(index):
                return False
            path = root_path(item.id)
            await self._take_up(item)
        resumption = self._interpreter.resumption
        outer, resumption.item = resumption.item, (item, key_values)
        try:
            await self._attempt(index, path, body)
        finally:
            resumption.item = outer
            self._conclude(index, path)
        return True

    def close(self) -> None:
        """Now that its late writes have been judged, the last done item needs no ledger."""
        run, index, self._last_done = self._run, self._last_done, None
        if index is None:
            return
        now = run.stored_items.find(run.items[index].id)
        if now and now.status is ItemStatus.DONE:
            run.stored_items.ledger_of(now.id).clear()
        elif now:
            run.items[index] = now

    async def _claim(self, index: int) -> bool:
        run, item = self._run, self._run.items[index]
        deadline = time.monotonic() + run.world.policy.step_timeout
        # Skipping thousands of items must not hold up the heartbeat.
        await asyncio.sleep(0)
        while True:
            try:
                self.earlier = run.stored_items.find(item.id)
                if not (self._is_over(self.earlier) or run.options.dry_run):
                    self.earlier = run.stored_items.claim(item)
                break
            except AlreadyRunning as busy:
                if time.monotonic() > deadline:
                    run.items[index] = replace(item, reason=busy.cause)
                    self.stop = Stop("failed", busy.cause)
                    return False
            await asyncio.sleep(_POLL)
        if self.earlier and self._is_over(self.earlier):
            if warning := changed_since_done(self.earlier, self._masked(item.inputs)):
                run.warn(warning)
            run.items[index] = replace(self.earlier, key=item.key, inputs=masked_like(self.earlier.inputs, item.inputs))
            return False
        return True

    def _is_over(self, item: WorkItem | None) -> bool:
        """An outer loop may come to an item a second time, and one try is enough for a run."""
        if self._run.options.is_rehearsal and self._run.options.dry_run:
            # The page that a person wants to see is in the loop.
            return False
        return bool(item and (item.status is ItemStatus.DONE or item.run == self._run.record.id))

    async def _take_up(self, item: WorkItem) -> None:
        """An item that has written goes on from its ledger. Any other starts from its first step."""
        run, ledger = self._run, self._run.stored_items.ledger_of(item.id)
        entries = ledger.read() if self.earlier else []
        if entries and not any(entry.may_have_written for entry in entries):
            # A refused write stays, since its `confirm` is read before it is sent again.
            entries = [entry for entry in entries if entry.status is not WriteState.DONE]
            if not run.options.dry_run:
                with ledger.transaction():
                    ledger.drop(WriteState.DONE)
        elif self.earlier and entries and (changed := changes(self.earlier.inputs, self._masked(item.inputs))):
            run.warn(f'item "{item.key}" goes on after a write that is not made again, though {changed[0]}')
        if any(entry.signed_in for entry in entries):
            await run.kept_login.drop_if_foreign(run.world, run.job)
        self._interpreter.resumption.take_up(entries)

    def _masked(self, inputs: Mapping[str, str]) -> Mapping[str, str]:
        """As they are stored."""
        return dict(self._run.world.redactor.clean_output(inputs))

    async def _attempt(self, index: int, path: str, body: Callable[[str], Awaitable[None]]) -> None:
        run, interpreter = self._run, self._interpreter
        inner, soft, outputs = len(run.items), len(interpreter.soft_failures), dict[str, object]()
        status, reason = ItemStatus.PENDING, run.items[index].reason
        try:
            with interpreter.collecting(outputs):
                await body(path)
                await interpreter.await_put_off(None)
            # A step that is `soft`, or an item of an inner loop, has failed and let the rest go on.
            left = [each.reason for each in run.items[inner:] if each.status is not ItemStatus.DONE]
            if left := interpreter.soft_failures[soft:] + left:
                raise Stop("failed", left[0])
            status, reason = ItemStatus.DONE, ""
        except WriteHeld:
            status, reason = ItemStatus.HELD, ""
        except Stop as stop:
            status, reason, self.stop = ItemStatus.FAILED, stop.reason, stop
        except TaskError as error:
            status, reason = ItemStatus.FAILED, f"{error.place}: {error.cause}"
            raise
        finally:
            del interpreter.soft_failures[soft:]
            run.items[index] = replace(run.items[index], status=status, reason=reason, outputs=outputs)

    def _conclude(self, index: int, path: str) -> None:
        run, item = self._run, self._run.items[index]
        if doubts := run.world.ledger.set_aside(path, is_done=item.status is ItemStatus.DONE):
            # A write that an earlier run left in doubt was made with that run's cells.
            is_old = doubts[0].data == getattr(run.world.ledger.earlier.get(doubts[0].path), "data", None)
            inputs = self.earlier.inputs if self.earlier and is_old else item.inputs
            item = run.items[index] = replace(item, status=ItemStatus.IN_DOUBT, reason=str(doubts[0]), inputs=inputs)
        run.record.add("item", key=item.key, status=item.status.value, reason=item.reason)
        if item.id and not run.options.dry_run:
            run.stored_items.release(item)
            self.close()
            self._last_done = index if item.status is ItemStatus.DONE else None


async def run_as_item(interpreter: Interpreter) -> None:
    """Runs the whole task as the item that its row's key names."""
    run = interpreter.run
    runner = ItemRunner(interpreter, interpreter.task.steps, run.scope)
    index = runner.add(run.options.key or "", run.inputs.of(run.options.item, run.names), is_keyed=True)
    # What an earlier run wrote before the row had a key would not be recognised.
    interpreter.resumption.check("", [])
    try:
        if not await runner.work_on(index, [run.options.key or ""], "", interpreter.run_steps):
            run.outputs = dict(run.items[index].outputs)
    finally:
        runner.close()
    if runner.stop:
        raise runner.stop


def changed_since_done(done: WorkItem, inputs: Mapping[str, str]) -> str:
    found = "; ".join(changes(done.inputs, inputs)[:3])
    return found and f'item "{done.key}" was done by run {done.run} and is not done again, though {found}'


def unfinished_items(run: Run) -> Stop | None:
    """How a run ends that went on past items that were not done."""
    for status, words in (
        (ItemStatus.IN_DOUBT, "in doubt"),
        (ItemStatus.FAILED, "failed"),
        (ItemStatus.PENDING, "not done"),
    ):
        if found := [each for each in run.items if each.status is status]:
            reason = f'{len(found)} of {len(run.items)} items {words}. "{found[0].key}": {found[0].reason}'
            if status is not ItemStatus.IN_DOUBT:
                return Stop("failed", reason)
            return Stop("needs_human", f"{reason}. {_how_to_settle(found[0])}")
    return None


def _how_to_settle(item: WorkItem) -> str:
    way = "`unstuck items settle KEY done` or `retry`" if item.id else "--resume --operator prompt"
    return f"Check whether it took effect, and say so with {way}"
