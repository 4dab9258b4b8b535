"""`extract`: reads a text, a list or a table."""

from __future__ import annotations

import re
from typing import Any

from unstuck.agent.actions._read import ReadAction
from unstuck.agent.locate.resolver import Match
from unstuck.agent.traits import Traits
from unstuck.agent.trouble import Trouble
from unstuck.agent.verify import inspection
from unstuck.agent.verify.readiness import values_lost
from unstuck.core.element import Element
from unstuck.core.language import lexicon
from unstuck.core.trace import Symptom

# From extract.js: a `value`, the `ref` of its node, and the height `at` which it stands.
Item = dict[str, Any]
_MOST_SCROLLS = 5000


class ExtractAction(ReadAction):
    traits = Traits("extract", reads=True, outputs=True, expects_afterwards=True, answers=False)

    async def perform(self) -> Trouble | None:
        step, found = self.step, self.found
        if step.read:
            self.progress.note_value(
                value := (await inspection.read(self.world, step.target, [step.read])).get(step.read)
            )
            return None if value is not None else Trouble(Symptom.UNMET, f"{step.target} has no {step.read}")
        if isinstance(found, Match):
            return values_lost(self.world, self.progress) or await self._extract(found.element)
        if step.shape != "from" and self.is_final and await self._says_list_is_empty():
            self.progress.note_value([])
            return None
        return found

    async def _says_list_is_empty(self) -> bool:
        return lexicon.says(await self.session.call(None, "wholeText"), "empty_list")

    async def _extract(self, element: Element) -> Trouble | None:
        is_table = self.step.shape == "table"
        items = await (self._scroll_through(element) if self.step.scrolling else self._items(element))
        if isinstance(items, Trouble):
            return items
        if items is None:
            return Trouble(Symptom.MISSING, f"{element} is not a table" if is_table else f"{element} was redrawn")
        if not is_table:
            return self._keep_texts([item["value"] for item in items])
        self.progress.note_value([dict(item["value"]) for item in items])
        return None

    def _keep_texts(self, texts: list[str]) -> Trouble | None:
        step = self.step
        if step.shape == "from" and lexicon.is_just(texts[0], "loading"):
            return Trouble(Symptom.BUSY, f'{step.target} still says "{texts[0]}"')
        if step.match:
            matches = [match for text in texts if (match := re.search(step.match, text))]
            if not matches:
                return Trouble(Symptom.UNMET, f'"{texts[0][:120]}" does not match {step.match}')
            texts = [match[1 if match.re.groups else 0] or "" for match in matches]
        self.progress.note_value(texts[0] if step.shape == "from" else texts)
        return None

    async def _items(self, element: Element) -> list[Item] | None:
        step = self.step
        assert step.target
        options: Item = {
            "target": step.target.query,
            "shape": step.shape,
            "ref": element.ref,
            "scrolling": step.scrolling,
        }
        if step.shape != "all":
            items: list[Item] | None = await self.session.call(element.frame, "extract", **options)
            return items
        found = await self.session.call_all("extract", **options)
        ours = (items for frame, items in found if frame == element.frame or self.world.is_ours(frame))
        return [item for items in ours for item in items] or None

    async def _scroll_through(self, element: Element) -> list[Item] | Trouble | None:
        """Collects a list that draws only what is in view, or grows as its end comes near."""
        collected, last, at_end, mark = _Collected(), element.ref, False, self.session.network.count
        for _ in range(_MOST_SCROLLS):
            count = len(collected.items)
            for item in await self._items(element) or ():
                collected.add(item)
                last = item["ref"]
            if at_end and len(collected.items) == count:
                return self._cut_short(mark) or list(collected.items.values()) or None
            at_end = not await self.session.call(element.frame, "scrollPage", ref=last, how="down")
            await self.world.settled(self.world.policy.step_timeout, timers=2000 if at_end else 300)
        return Trouble(Symptom.LOOP, f"the list had not ended after {_MOST_SCROLLS} screens", definite=True)

    def _cut_short(self, mark: int) -> Trouble | None:
        reads = (each for each in self.session.network.since(mark) if each.kind == "read")
        if failed := [each for each in reads if each.status >= 400 or each.error]:
            return Trouble(Symptom.ERROR_PAGE, f"the list is cut short: {failed[-1].endpoint} failed", definite=True)
        return None


class _Collected:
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


ACTION = ExtractAction
