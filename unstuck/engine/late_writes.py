"""A write that a page sends late, after its step seemed done, is still that step's write."""

from __future__ import annotations

import contextlib
import time
from dataclasses import asdict

from unstuck.agent.browser.session import Interrupted, Unresponsive
from unstuck.agent.goal import TRIGGERS, TYPING, Goal
from unstuck.agent.history import Arrival
from unstuck.agent.verify.effects import LONGEST_DEBOUNCE
from unstuck.core.incident import Stop
from unstuck.core.safety.gate import acts
from unstuck.core.safety.replies import Fate, Verdict, judge_all
from unstuck.engine.run import Run
from unstuck.human.handover import achieve


class LateWrites:
    """The time from one action's verified effect to the next action or remedy."""

    def __init__(self, run: Run) -> None:
        self._run, self._mark = run, 0
        self._owner: Goal | None = None

    def open(self) -> None:
        last = self._run.world.last
        self._mark = self._run.world.session.network.count
        self._owner = last if last and last.dispatch and last.step.verb in TRIGGERS | TYPING else None

    async def check(self, *, final: bool = False) -> None:
        """Between steps, where a late write that failed can still be recovered."""
        world, owner = self._run.world, self._owner
        if not owner or not owner.dispatch:
            return
        if final and (owner.step.verb in TYPING or (acts(owner.name) and not owner.dispatch.wrote)):
            # Closing the browser now would lose an autosave that the page has put off.
            with contextlib.suppress(Interrupted, Unresponsive):
                await world.settled(LONGEST_DEBOUNCE / 1000 + 0.5, timers=LONGEST_DEBOUNCE)
        if (await self._judge(owner, world.session.network.count)).fate not in (Fate.NONE, Fate.ACCEPTED):
            self._owner, owner.began = None, time.monotonic()
            world.ledger.open(owner.path, str(owner.step), owner.number)
            await achieve(self._run, owner)
            self.open()

    async def close(self, following: Goal) -> None:
        """The next goal has acted, or needs a remedy. A late write that failed now ends the run."""
        world, owner, self._owner = self._run.world, self._owner, None
        if not owner:
            return
        first = next(iter(following.earlier), following.dispatch)
        verdict = await self._judge(owner, first.mark if first else world.session.network.count)
        if verdict.fate in (Fate.NONE, Fate.ACCEPTED):
            return
        reason = f"step {owner.number} at {owner.step.place}, {owner.step}: its write came late, and {verdict.reason}"
        world.ledger.open(owner.path, str(owner.step), owner.number)
        if in_doubt := verdict.fate in (Fate.PENDING, Fate.UNKNOWN):
            world.ledger.doubt(owner.path, reason)
        else:
            world.ledger.void(owner.path)
        raise Stop("needs_human" if in_doubt else "failed", reason, final=True)

    async def _judge(self, owner: Goal, end: int) -> Verdict:
        world, network = self._run.world, self._run.world.session.network
        late = network.since(self._mark)[: max(0, end - self._mark)]
        if not any(each.kind == "write" for each in late):
            return Verdict(Fate.NONE)
        with contextlib.suppress(Interrupted, Unresponsive):
            view = await world.look()
            network.note_polls(self._mark, view.earlier_polls + view.polls, view.tally["writes"])
        deadline = time.monotonic() + (owner.step.timeout or world.policy.step_timeout)
        while (verdict := judge_all(late)).fate is Fate.PENDING and time.monotonic() < deadline:
            await world.session.pause(0.1)
        if verdict.fate is Fate.ACCEPTED and owner.step.verb in TRIGGERS:
            # It is no longer a move that may be made again, now or on resuming.
            world.history.checkpoint.actions[:] = [
                move for move in world.history.checkpoint.actions if move.key != owner.path
            ]
            data = {
                "arrival": asdict(Arrival.at(owner.view, wrote=True)),
                "element": {},
                "held": False,
                "stored": False,
            }
            world.ledger.done(owner.path, str(owner.step), owner.number, **data)
        return verdict
