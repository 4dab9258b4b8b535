"""A write that a page sends late, after its step seemed done, is still that step's write."""

from __future__ import annotations

import contextlib
import time

from unstuck.agent.act.verify import LONGEST_DEBOUNCE
from unstuck.agent.browser.session import Interrupted, Unresponsive
from unstuck.agent.goal import TRIGGERS, TYPING
from unstuck.core.gate import acts
from unstuck.core.writes import Fate, judge_all
from unstuck.engine.handover import achieve
from unstuck.engine.run import Run


class Aftermath:
    def __init__(self, run: Run) -> None:
        self._run, self._mark = run, 0

    def start(self) -> None:
        """Requests from here on are late."""
        self._mark = self._run.world.session.network.count

    async def check(self, *, final: bool = False) -> None:
        world, last = self._run.world, self._run.world.last
        network = world.session.network
        if not last or not last.dispatch or last.step.verb not in TRIGGERS | TYPING:
            return
        if final:
            # Closing the browser now would lose an autosave that the page has put off.
            with contextlib.suppress(Interrupted, Unresponsive):
                if last.step.verb in TYPING or (acts(last.name) and not last.dispatch.wrote):
                    await world.settled(LONGEST_DEBOUNCE / 1000 + 0.5, timers=LONGEST_DEBOUNCE)
        if not any(each.kind == "write" for each in network.since(self._mark)):
            return
        with contextlib.suppress(Interrupted, Unresponsive):
            view = await world.look()
            network.note_polls(self._mark, view.polls, view.tally["writes"])
        deadline = time.monotonic() + (last.step.timeout or world.policy.step_timeout)
        while (fate := judge_all(network.since(self._mark)).fate) is Fate.PENDING and time.monotonic() < deadline:
            await world.session.pause(0.1)
        if fate is not Fate.NONE and last.step.verb in TRIGGERS:
            moves = world.journey.leg.moves
            moves[:] = [move for move in moves if move.key != last.path]
        if fate not in (Fate.NONE, Fate.ACCEPTED):
            world.ledger.open(last.path, str(last.step), last.number)
            last.began = time.monotonic()
            await achieve(self._run, last)
        self.start()
