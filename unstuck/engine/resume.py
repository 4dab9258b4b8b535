"""Goes on from the ledger of an earlier run: what is done is entered in the history, and never done again."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable, Sequence
from urllib.parse import unquote_plus

from unstuck.agent.history import SIGNED_IN, Arrival, ReplayableAction
from unstuck.agent.permits import remembered
from unstuck.agent.progress import Progress
from unstuck.agent.tactics.writes import has_landed, shows_now
from unstuck.agent.verify.remembered import forget_replies
from unstuck.agent.view import View
from unstuck.agent.world import World
from unstuck.core.element import Element
from unstuck.core.errors import SetupError
from unstuck.core.incident import Stop
from unstuck.core.items import WorkItem, item_at
from unstuck.core.language.words import count_whole
from unstuck.core.safety.ledger import Entry, late_path
from unstuck.core.safety.write_states import WriteEvent, WriteState
from unstuck.core.task import Confirm
from unstuck.engine.replay import meet_preconditions
from unstuck.engine.run import Run, Stuck
from unstuck.engine.step_runner import run_step
from unstuck.recovery import escalation

_ConfirmReader = Callable[[World, Confirm, int], Awaitable[bool | None]]


class Resumption:
    def __init__(self, run: Run) -> None:
        self._run = run
        # Whether the history is ahead of the browser, and whether this run has been told to sign in.
        self._is_ahead = self._signed_in = False
        self._writes = [entry for entry in run.world.ledger.earlier.values() if entry.in_doubt or entry.wrote]
        # Whether this run has done any step itself, and any item that the earlier one had not.
        self._has_acted = self._has_done_item = False
        # The steps of the current item that have written, and have not been come to yet.
        self._writes_ahead: set[str] = set()
        # The item under way, and the values of its key.
        self.item: tuple[WorkItem, Sequence[str]] | None = None

    def take_up(self, entries: Sequence[Entry]) -> None:
        """What earlier runs did of the item that begins now."""
        self._run.world.ledger.take_up(entries)
        self._writes += [entry for entry in entries if entry.in_doubt or entry.wrote]
        self._writes_ahead = {re.sub(r"[.~][^/]*$", "", each.path) for each in entries if each.may_have_written}
        self._signed_in |= bool(self._run.world.history.login) and not self._is_ahead

    def note_item_done(self) -> None:
        self._has_done_item |= self._has_acted

    def check(self, path: str, segments: list[str]) -> None:
        """A write whose step or row has changed since would not be recognised, and so be made again."""
        known = set(segments)
        for entry in self._writes:
            if entry.path.startswith(f"{path}/") and re.split(r"[/.~]", entry.path[len(path) + 1 :])[0] not in known:
                cause = f"the earlier run wrote by {entry.action}, in a step or row that has changed since"
                if item_at(path):
                    raise Stop("failed", f"{cause}. Put that back, or finish the item by hand and settle it as done")
                fix = "Put it back as it was, or take out what is done and run with --fresh."
                raise SetupError(cause, fix, "--resume")

    async def recall(self, progress: Progress) -> Entry | None:
        """The earlier run's entry if the step is done. Otherwise None, and the planner will find the page again."""
        is_owed = await self._settle_taught(progress)
        entry = self._run.world.ledger.earlier.get(progress.goal.path)
        entry = None if is_owed and entry and not entry.may_have_written else entry
        if entry and entry.in_doubt:
            entry = await self._settle(progress, entry)
        elif entry and entry.status in (WriteState.FAILED, WriteState.RETRYABLE):
            landed = await self._read_confirm(progress, entry, shows_now)
            entry = self._enter_as_done(progress, entry) if landed else entry
        elif entry and entry.data.get("is_settled"):
            entry = self._enter_as_done(progress, entry)
        self._note_reached(progress.goal.path)
        # What the earlier run did after its loop does not cover the items that have been done since.
        is_stale = self._has_done_item and not progress.goal.in_loop
        if entry and entry.status is WriteState.DONE and not (is_stale and progress.traits.outputs):
            if is_stale and entry.wrote:
                step = f"step {progress.goal.number}, {progress.step},"
                self._run.warn(f"{step} was done before this run's items, and is not done again for them")
            self._retrace(progress, entry)
            return entry
        self._has_acted = True
        self.lose_place()
        return None

    def _note_reached(self, path: str) -> None:
        """An item does again what follows its last write, since a write that the page had put off was lost."""
        if self._writes_ahead == {path}:
            earlier = self._run.world.ledger.earlier
            for entry in [each for each in earlier.values() if item_at(each.path) == item_at(path)]:
                if entry.status is WriteState.DONE and not entry.may_have_written:
                    del earlier[entry.path]
        self._writes_ahead.discard(path)

    async def _settle_taught(self, progress: Progress) -> bool:
        """Writes that a person made for this step, or that the page sent after it. True if a late one did not land."""
        ledger, goal = self._run.world.ledger, progress.goal
        # A person may have said so in the inbox.
        late = ledger.earlier.get(late_path(goal.path))
        is_owed = bool(late and late.status is WriteState.RETRYABLE and late.data.get("is_settled"))
        for entry in [each for each in ledger.in_doubt() if each.path.startswith(f"{goal.path}.")]:
            if entry.path in ledger.earlier and await self._ask(entry, f"step {goal.number}, {entry.action}"):
                ledger.done(entry.path, entry.action, goal.number, arrival={"wrote": True})
            else:
                ledger.settle(entry.path, WriteEvent.DISPROVE)
                ledger.manual.drop(entry.path)
                is_owed |= entry.is_late
        return is_owed

    def _retrace(self, progress: Progress, entry: Entry) -> None:
        world, goal, data = self._run.world, progress.goal, entry.data
        progress.recall(data.get("value"), View(url=data.get("url", ""), content=data.get("content", "")))
        if "arrival" not in data:
            return
        if data["element"].get("type") == "password":
            world.redactor.add(progress.step.value or "")
        arrival, checkpoint = Arrival(**data["arrival"]), world.history.checkpoint
        # A reload, or an earlier resumption, loaded the same page between two steps. Their actions belong together.
        if (began_at := data.get("began_at")) and began_at["url"] == checkpoint.url:
            checkpoint.doc = began_at["doc"]
        elif began_at and began_at["url"]:
            world.history.follow(Arrival(**began_at))
        action = ReplayableAction(
            progress.step,
            progress.traits,
            goal.path,
            Element.from_json({**data["element"], "ref": -goal.number}),
            arrival.doc,
            goal.key,
            goal.row,
            reading=progress.step.value or "on" if data["held"] else None,
            stored=data["stored"],
            subject=data.get("subject", ""),
        )
        world.history.record(action, arrival)
        world.gate.admit(arrival.url)
        self._is_ahead = True

    def lose_place(self) -> None:
        """If the history is ahead of the browser, the planner has to find the page again."""
        if self._is_ahead:
            history = self._run.world.history
            must_sign_in = history.login and not (self._signed_in or self._run.kept_login.was_used)
            self._run.tracker.give_up([history.checkpoint.fact, *((SIGNED_IN,) if must_sign_in else ())])
            self._is_ahead, self._signed_in = False, bool(history.login)

    async def _settle(self, progress: Progress, entry: Entry) -> Entry | None:
        world, goal = self._run.world, progress.goal
        landed = await self._read_confirm(progress, entry, has_landed)
        # The step may have been seen to send nothing since, as in a later item.
        is_unsent = entry.status is WriteState.ARMED and entry.data.get("may_only_show")
        if is_unsent and remembered(world, progress, world.history.checkpoint.url) == []:
            landed = False
        if landed is None:
            landed = await self._ask(entry, f"step {goal.number}, {progress.step}")
        if not landed:
            world.ledger.settle(goal.path, WriteEvent.DISPROVE)
            return None
        return self._enter_as_done(progress, entry)

    def _enter_as_done(self, progress: Progress, entry: Entry) -> Entry:
        world, goal = self._run.world, progress.goal
        # Where the write led is unknown, so the run goes on from the page that it was made on.
        checkpoint = world.history.checkpoint
        forget_replies(world, progress, checkpoint.url)
        arrival = {"doc": f"after {goal.path}", "url": checkpoint.url, "heading": checkpoint.heading}
        data = {"arrival": {**arrival, "wrote": True, "lost": True}, "element": {}, "held": False, "stored": False}
        world.ledger.done(goal.path, entry.action, goal.number, **data)
        return Entry(goal.path, entry.action, WriteState.DONE, goal.number, data)

    async def _read_confirm(self, progress: Progress, entry: Entry, read: _ConfirmReader) -> bool | None:
        run, confirm, count_before = self._run, progress.step.confirm, entry.data.get("confirm_before")
        if not confirm or count_before is None:
            return None
        self.lose_place()
        try:
            await meet_preconditions(run, progress, run_step)
        except Stuck as stuck:
            raise Stop("needs_human", escalation.reason_for(stuck.incident)) from None
        run.world.gate.admit(confirm.at)
        landed = await read(run.world, confirm, count_before)
        # A write that the site accepted is not lost, whatever another page shows.
        if landed is None or (not landed and entry.data.get("was_accepted")):
            return None
        return landed if self._speaks_of_this_item(confirm, entry, landed=landed) else None

    def _speaks_of_this_item(self, confirm: Confirm, entry: Entry, *, landed: bool) -> bool:
        """Items that wrote since may have added the same text to the page, or pushed this one's off a list."""
        if not self.item:
            return True
        item, key_values = self.item
        if item.id and not self._run.stored_items.others_wrote(item, since=entry.data.get("counted_at", 0)):
            return True
        named = unquote_plus(confirm.at) + f" {confirm.text}" * landed
        return all(count_whole(value, named) for value in key_values)

    async def _ask(self, entry: Entry, action: str) -> bool:
        """Whether a person says that it took effect."""
        questions, reason = self._run.questions, f"{action}, was left in doubt by the earlier run"
        if (answer := await questions.ask(escalation.doubt_question(entry.path, reason, entry))) is not None:
            if (word := answer.strip().lower()) == "abort":
                raise Stop("failed", reason, final=True)
            return word != "retry"
        says_how = not (questions.unanswered or item_at(entry.path))
        raise Stop("needs_human", reason + "; settle it with --resume --operator prompt" * says_how)
