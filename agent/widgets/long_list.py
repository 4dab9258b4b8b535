"""Collects a list that draws only what is in view, or grows as its end comes near."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any

from unstuck.agent.trouble import Trouble
from unstuck.agent.world import World
from unstuck.core.trace import Symptom

# From the page script: a `value`, the `ref` of its node, and the height `at` which it stands.
Item = dict[str, Any]
_MOST_SCROLLS = 5000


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
    known, at_end, mark = -1, False, network.count
    for _ in range(_MOST_SCROLLS):
        count, ref = await read()
        if at_end and count == known:
            reads = (each for each in network.since(mark) if each.kind == "read" and not each.polled)
            last = {each.url: each for each in reads if "ABORTED" not in each.error}
            if failed := [each for each in last.values() if each.status >= 400 or each.error]:
                seen = f"the list is cut short: {failed[-1].endpoint} failed"
                return Trouble(Symptom.ERROR_PAGE, seen, definite=True)
            return None
        known, at_end = count, not await world.session.call(frame, "scrollPage", ref=ref, how="down")
        await world.settled(world.policy.step_timeout, timers=2000 if at_end and may_grow else 300 if may_grow else 60)
    return Trouble(Symptom.LOOP, f"the list had not ended after {_MOST_SCROLLS} screens", definite=True)
