"""Goes on from the ledger of an earlier run: what is done is retraced, never done again."""

from __future__ import annotations

import re

from unstuck.agent.goal import Goal
from unstuck.agent.history import SIGNED_IN, Arrival, ReplayableAction
from unstuck.agent.tactics.writes import settle
from unstuck.core.element import Element
from unstuck.core.errors import SetupError
from unstuck.core.incident import Stop
from unstuck.core.safety.ledger import Entry, EntryStatus
from unstuck.engine.replay import meet_preconditions
from unstuck.engine.run import Run, Stuck
from unstuck.engine.step_runner import run_step
from unstuck.recovery import escalation


class Resumption:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._adrift = self._signed_in = False
        self._writes = [entry for entry in run.world.ledger.earlier.values() if entry.in_doubt or entry.wrote]

    def check(self, path: str, segments: list[str]) -> None:
        """A write whose step or row has changed since would not be recognised, and so be made again."""
        known = set(segments)
        for entry in self._writes:
            if entry.path.startswith(f"{path}/") and re.split(r"[/.~]", entry.path[len(path) + 1 :])[0] not in known:
                cause = f"the earlier run wrote by {entry.action}, in a step or row that has changed since"
                raise SetupError(
                    cause, "Put it back as it was, or take out what is done and run with --fresh.", "--resume"
                )

    async def recall(self, goal: Goal) -> Entry | None:
        """The earlier run's entry if the goal is done. Otherwise None, and the planner will find the place again."""
        world = self._run.world
        for taught in [each for each in world.ledger.in_doubt() if each.path.startswith(f"{goal.path}.")]:
            if taught.path in world.ledger.earlier and await self._ask(
                taught.path, f"step {goal.number}, {taught.action}"
            ):
                world.ledger.done(taught.path, taught.action, goal.number, arrival={"wrote": True})
            else:
                world.ledger.void(taught.path)
        entry = world.ledger.earlier.get(goal.path)
        if entry and entry.in_doubt:
            entry = await self._settle(goal, entry)
        if entry and entry.status is EntryStatus.DONE:
            self._retrace(goal, entry)
            return entry
        self._lose_place()
        return None

    def _retrace(self, goal: Goal, entry: Entry) -> None:
        world, data = self._run.world, entry.data
        goal.value = data.get("value")
        if "arrival" not in data:
            return
        arrival, checkpoint = Arrival(**data["arrival"]), world.history.checkpoint
        # A reload, or an earlier resumption, made the same page anew between two steps. Their moves belong together.
        if (began_at := data.get("began_at")) and began_at["url"] == checkpoint.url:
            checkpoint.doc = began_at["doc"]
        elif began_at and began_at["url"]:
            world.history.follow(Arrival(**began_at))
        element = Element.from_json({**data["element"], "ref": -goal.number})
        reading = goal.step.value or "on" if data["held"] else None
        move = ReplayableAction(
            goal.step, goal.path, element, arrival.doc, goal.key, goal.row, reading, stored=data["stored"]
        )
        move.subject = data.get("subject", "")
        world.history.record(move, arrival)
        world.gate.admit(arrival.url)
        self._adrift = True

    def _lose_place(self) -> None:
        if self._adrift:
            history = self._run.world.history
            self._run.tracker.give_up(
                [history.checkpoint.fact, *((SIGNED_IN,) if history.login and not self._signed_in else ())]
            )
            self._adrift, self._signed_in = False, bool(history.login)

    async def _settle(self, goal: Goal, entry: Entry) -> Entry | None:
        run, world, confirm = self._run, self._run.world, goal.step.confirm
        landed, before = None, entry.data.get("confirm_before")
        if confirm and before is not None:
            self._lose_place()
            try:
                await meet_preconditions(run, goal, run_step)
            except Stuck as stuck:
                raise Stop("needs_human", escalation.reason_for(stuck.incident)) from None
            world.gate.admit(confirm.at)
            landed = await settle(world, confirm, before)
        if landed is None:
            landed = await self._ask(goal.path, f"step {goal.number}, {goal.step}")
        if not landed:
            world.ledger.void(goal.path)
            return None
        # Where the write led is unknown, so the run goes on from the page that it was made on.
        checkpoint = world.history.checkpoint
        arrival = {
            "doc": f"after {goal.path}",
            "url": checkpoint.url,
            "heading": checkpoint.heading,
            "wrote": True,
            "lost": True,
        }
        data = {"arrival": arrival, "element": {}, "held": False, "stored": False}
        world.ledger.done(goal.path, entry.action, goal.number, **data)
        return Entry(goal.path, entry.action, EntryStatus.DONE, goal.number, data)

    async def _ask(self, path: str, action: str) -> bool:
        """Whether a person says that it took effect."""
        questions, reason = self._run.questions, f"{action}, was left in doubt by the earlier run"
        while (answer := await questions.ask(escalation.doubt_question(path, reason))) is not None:
            if (word := answer.strip().lower()) == "abort":
                raise Stop("failed", reason, final=True)
            if word in ("done", "skip", "retry"):
                return word != "retry"
        raise Stop("needs_human", reason + "; settle it with --resume --operator prompt" * (not questions.unanswered))
