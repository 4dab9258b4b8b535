"""A write that a page sends late, after its step seemed done, is still that step's write."""

from __future__ import annotations

import contextlib
import time
from dataclasses import asdict

from unstuck.agent.browser.session import Interrupted, Unresponsive
from unstuck.agent.history import Arrival
from unstuck.agent.progress import Progress
from unstuck.agent.verify.landing import note_landing
from unstuck.core.incident import Stop
from unstuck.core.language import lexicon
from unstuck.core.safety.replies import Outcome, Verdict, judge_all
from unstuck.core.safety.write_states import WriteEvent
from unstuck.engine.bookkeeping import record_doubt
from unstuck.engine.run import Run
from unstuck.engine.step_runner import achieve


class LateWrites:
    """Watches the time from one action's verified effect to the next action or remedy."""

    def __init__(self, run: Run) -> None:
        self._run, self._mark = run, 0
        self._owner: Progress | None = None

    def open(self) -> None:
        last = self._run.world.last
        self._mark = self._run.world.session.network.count
        self._owner = last if last and last.dispatch and last.traits.may_write else None

    async def check(self, *, has_waited: bool = False) -> None:
        """Between steps, where a late write that failed can still be recovered."""
        world, owner = self._run.world, self._owner
        if not owner or not owner.dispatch:
            return
        outcome = (await self._judge(owner, world.session.network.count)).outcome
        may_object = outcome is Outcome.ACCEPTED or (outcome is Outcome.NONE and has_waited)
        if outcome not in (Outcome.NONE, Outcome.ACCEPTED) or (may_object and await self._page_objects(owner)):
            self._owner = None
            owner.restart_clock()
            self._reopen(owner)
            await achieve(self._run, owner)
            self.open()
        world.ledger.settle_late()

    async def close(self, following: Progress) -> None:
        """The next step has acted, or needs a remedy. A late write that failed now ends the run."""
        world, owner, self._owner = self._run.world, self._owner, None
        if not owner:
            return
        first = next(iter(following.earlier), following.dispatch)
        verdict = await self._judge(owner, first.mark if first else world.session.network.count)
        if verdict.outcome in (Outcome.NONE, Outcome.ACCEPTED):
            world.ledger.settle_late()
            return
        path, number, step = owner.goal.path, owner.goal.number, owner.step
        reason = f"step {number} at {step.place}, {step}: its write came late, and {verdict.reason}"
        self._reopen(owner)
        if in_doubt := verdict.outcome in (Outcome.PENDING, Outcome.UNKNOWN):
            record_doubt(world, owner, reason)
        else:
            world.ledger.settle(path, WriteEvent.REJECT)
        raise Stop("needs_human" if in_doubt else "failed", reason, final=True)

    async def _page_objects(self, owner: Progress) -> bool:
        """The page has shown an error since the step ended."""
        with contextlib.suppress(Interrupted, Unresponsive):
            view, known = await self._run.world.look(), {each.text for each in owner.view.messages}
            new = (each for each in view.messages if each.text not in known and not each.form)
            is_error = any(each.tone in ("bad", "alert") or lexicon.says(each.text, "refusal") for each in new)
            return is_error and view.doc == owner.view.doc and not owner.step.call
        return False

    def _reopen(self, owner: Progress) -> None:
        """The late write moves from its own entry to its step's."""
        ledger, goal = self._run.world.ledger, owner.goal
        ledger.reopen(
            goal.path, str(owner.step), goal.number, item=goal.item, values=dict(owner.made.permit.step.values)
        )
        ledger.settle_late()

    async def _judge(self, owner: Progress, end: int) -> Verdict:
        world, network = self._run.world, self._run.world.session.network
        late, is_overtaken = network.since(self._mark)[: max(0, end - self._mark)], end < network.count
        if not any(each.kind == "write" for each in late):
            return Verdict(Outcome.NONE)
        with contextlib.suppress(Interrupted, Unresponsive):
            view = await world.look()
            network.note_polls(self._mark, view.earlier_polls + view.polls, view.flushes, view.tally["writes"])
        deadline = time.monotonic() + (owner.step.timeout or world.policy.step_timeout)
        while True:
            with contextlib.suppress(Interrupted, Unresponsive):
                # Once the next action has sent anything, the page is no longer these writes' doing.
                shown = owner.view if is_overtaken else None if network.navigating else await world.look()
                note_landing(world, owner, late, shown)
            if (verdict := judge_all(late)).outcome is not Outcome.PENDING or time.monotonic() > deadline:
                break
            await world.session.pause(0.1)
        if verdict.outcome is Outcome.ACCEPTED and owner.traits.triggers:
            self._mark_as_write(owner)
        return verdict

    def _mark_as_write(self, owner: Progress) -> None:
        """The action may no longer be redone, now or on resuming."""
        world, goal = self._run.world, owner.goal
        actions = world.history.checkpoint.actions
        actions[:] = [action for action in actions if action.key != goal.path]
        arrival = asdict(Arrival.at(owner.view, wrote=True))
        world.ledger.done(
            goal.path, str(owner.step), goal.number, arrival=arrival, element={}, held=False, stored=False
        )
