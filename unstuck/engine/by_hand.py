"""Brings the history and the ledger up to date with what a person did in the browser."""

from __future__ import annotations

import contextlib
from dataclasses import asdict

from unstuck.agent.browser.session import Interrupted, Unresponsive
from unstuck.agent.history import SIGNED_IN, Arrival
from unstuck.agent.progress import Progress
from unstuck.engine.run import Run


async def adopt_page(run: Run, *, has_gestures: bool, wrote: bool = False) -> None:
    """The page that the person sees is where the run is, whatever recovery had planned to reload."""
    world, history = run.world, run.world.history
    with contextlib.suppress(Interrupted, Unresponsive):
        view = await world.settled(world.policy.busy_patience)
        if view.error or not view.url.startswith(("http", "file")):
            return
        history.adopt(Arrival.at(view, wrote=wrote), has_gestures=has_gestures)
        world.gate.admit(view.url)
        world.last = None if has_gestures else world.last
        run.tracker.catch_up()
        in_place = [each.fact for each in history.checkpoint.actions if each.doc == view.doc]
        for fact in (*([SIGNED_IN] if history.login else []), history.checkpoint.fact, *in_place):
            run.tracker.restore(fact)


def record_done_by_hand(run: Run, progress: Progress, *, wrote: bool, is_lost: bool = False) -> None:
    """With `is_lost`, the page does not show where the person's write led."""
    world, goal, checkpoint = run.world, progress.goal, run.world.history.checkpoint
    arrival = Arrival(f"after {goal.path}", checkpoint.url, checkpoint.heading, checkpoint.posted, wrote, lost=is_lost)
    data = {"arrival": asdict(arrival), "element": {}, "held": False, "stored": False}
    world.ledger.done(goal.path, str(progress.step), goal.number, **data)
    # What the person entered is in no history, and a reload would lose it.
    checkpoint.replayable &= not (progress.traits.sets_value and not any(run.done_by_hand.values()))
    if is_lost:
        world.history.follow(arrival)
        run.tracker.give_up([world.history.checkpoint.fact])
    if progress.traits.outputs:
        run.warn(f"step {goal.number}, {progress.step}: a person went past it, so nothing was read")
