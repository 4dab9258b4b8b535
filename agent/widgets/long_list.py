"""Collects a list that draws only what is in view, or grows as its end comes near."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from unstuck.agent.trouble import Trouble
from unstuck.agent.world import World
from unstuck.core.safety.replies import Exchange
from unstuck.core.trace import Symptom

# From the page script: a `value`, the `ref` of its node, and the height `at` which it stands.
Item = dict[str, Any]
_MOST_SCROLLS = 5000
_LONGEST_DEBOUNCE = 2000  # ms
_TIME_TO_DRAW = 0.6  # s


class Collected:
    def __init__(self) -> None:
        self.items: dict[tuple[int, str], Item] = {}
        self._nodes: set[tuple[int, str]] = set()

    def add(self, item: Item) -> None:
        """The same text is the same item if it is in the same node, even after a shift, or at the same height."""
        text = repr(item["value"])
        is_near_known = any((item["at"] + off, text) in self.items for off in range(-3, 4))
        if (item["ref"], text) not in self._nodes and not is_near_known:
            self.items[item["at"], text] = item
        self._nodes.add((item["ref"], text))


async def scroll_through(
    world: World, frame: int, read: Callable[[], Awaitable[tuple[int, int]]], *, may_grow: bool = True
) -> Trouble | None:
    """`read` takes in what is drawn. It returns how many items it has by now, and the ref of a node in the list."""
    network = world.session.network
    known, at_end, mark, has_nudged = -1, False, network.count, False
    for _ in range(_MOST_SCROLLS):
        count, ref = await read()
        reads = [each for each in network.since(mark) if each.kind == "read" and not each.polled]
        has_nudged &= count == known
        if at_end and count == known:
            if has_nudged or not reads:
                return _cut_short(reads)
            await _nudge(world, frame, ref)
            has_nudged = True
        else:
            known, at_end = count, not await world.session.call(frame, "scrollPage", ref=ref, how="down")
        await (_wait_for_more(world) if at_end else world.settled(world.policy.step_timeout, 300 if may_grow else 60))
    return Trouble(Symptom.LOOP, f"the list had not ended after {_MOST_SCROLLS} screens", definite=True)


async def _wait_for_more(world: World) -> None:
    """Any list may ask for more at its end. Each scroll sets its debounce anew, so `settled` takes that for a clock."""
    view = await world.settled(world.policy.step_timeout, _LONGEST_DEBOUNCE)
    if due := [each.left for each in view.scheduled if not each.repeats and each.delay <= _LONGEST_DEBOUNCE]:
        await asyncio.sleep(max(due) / 1000 + 0.05)
        await world.settled(world.policy.step_timeout, _LONGEST_DEBOUNCE)


async def _nudge(world: World, frame: int, ref: int) -> None:
    """A list that is fed as it scrolls may have been busy as its end came near, and draws a while after a reply."""
    for how in (-40, "down"):
        await world.session.call(frame, "scrollPage", ref=ref, how=how)
        await asyncio.sleep(_TIME_TO_DRAW / 2)


def _cut_short(reads: list[Exchange]) -> Trouble | None:
    last = {each.url: each for each in reads if "ABORTED" not in each.error}
    if failed := [each for each in last.values() if each.status >= 400 or each.error]:
        return Trouble(Symptom.ERROR_PAGE, f"the list is cut short: {failed[-1].endpoint} failed", definite=True)
    return None
