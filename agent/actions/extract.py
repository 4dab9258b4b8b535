"""`extract`: reads a text, a list or a table."""

from __future__ import annotations

import re
from typing import Any

from unstuck.agent.actions._read import ReadAction
from unstuck.agent.loading import risk_of_loading
from unstuck.agent.locate.resolver import Match
from unstuck.agent.traits import Traits
from unstuck.agent.trouble import Trouble
from unstuck.agent.verify import inspection
from unstuck.agent.verify.page_warnings import warn_of_doubtful_data
from unstuck.agent.verify.readiness import values_lost
from unstuck.agent.verify.wholeness import Surroundings, failed_to_load, still_loading
from unstuck.agent.widgets.grid import Grid
from unstuck.agent.widgets.long_list import Collected, Item, scroll_through
from unstuck.core.element import Element
from unstuck.core.language import lexicon
from unstuck.core.trace import Symptom
from unstuck.core.values import meets_count


class ExtractAction(ReadAction):
    traits = Traits("extract", reads=True, outputs=True, expects_afterwards=True, operator_may_use=False)
    _stated_rows = 0

    async def perform(self) -> Trouble | None:
        step, world, progress = self.step, self.world, self.progress
        element = self.found.element if isinstance(self.found, Match) else None
        # The data may arrive, and the signs of loading go, just after a placeholder has been read.
        before = None if progress.view.idle else await Surroundings.of(world, element)
        value = await self._read(element)
        if isinstance(value, Trouble):
            return value
        around = await Surroundings.of(world, element)
        if trouble := failed_to_load(world, progress, around, value) or still_loading(world, progress, around, value):
            return trouble
        if before and (trouble := still_loading(world, progress, before, value)):
            return trouble
        if isinstance(value, list) and (trouble := self._check_list(value, around)):
            return trouble
        warn_of_doubtful_data(progress)
        if step.shape != "table" and not step.read and value != []:
            return self._keep_texts(value if isinstance(value, list) else [value])
        return self._keep(value)

    async def _read(self, element: Element | None) -> str | list[Any] | Trouble:
        step = self.step
        if step.read:
            value = (await inspection.read(self.world, step.target, [step.read])).get(step.read)
            return Trouble(Symptom.UNMET, f"{step.target} has no {step.read}") if value is None else value
        if not element:
            assert isinstance(self.found, Trouble)
            is_empty = step.shape != "from" and self.is_final and await self._may_be_empty()
            return [] if is_empty else self.found
        if trouble := await values_lost(self.world, self.progress):
            return trouble
        if step.shape == "table":
            grid = Grid(self.world, element, paged=bool(self.progress.goal.listing))
            trouble, self._stated_rows = await grid.read(scrolling=step.scrolling), grid.stated_rows
            return trouble or grid.rows(step.columns)
        items = await (
            self._scroll_through(element) if step.scrolling and step.shape == "all" else self._items(element)
        )
        if isinstance(items, Trouble) or not items:
            return items or Trouble(Symptom.MISSING, f"{element} was redrawn")
        return str(items[0]["value"]) if step.shape == "from" else [item["value"] for item in items]

    async def _may_be_empty(self) -> bool:
        if self.step.count and meets_count(0, self.step.count):
            return True
        return lexicon.says(await self.session.call(None, "wholeText"), "empty_list")

    def _check_list(self, rows: list[Any], around: Surroundings) -> Trouble | None:
        step, progress, listing, extent = self.step, self.progress, self.progress.goal.listing, around.extent
        if listing and listing.read.get(step.name or "") and not rows:
            return self._empty_page(is_due=listing.extent.has_more)
        if listing and rows and listing.read.get(step.name or "") == rows and step.shape == "table":
            return Trouble(Symptom.BUSY, "the table still shows the rows of the page before")
        if not rows and extent.rows and step.shape == "table":
            return Trouble(Symptom.BUSY, f"the table is empty, and the page states {extent}")
        if progress.goal.in_loop or step.count:
            return None
        total = max(self._stated_rows, extent.total if extent.rows == len(rows) else 0)
        if total > len(rows):
            progress.warn(
                f"read {len(rows)} of {total} rows. Use `paginate` for the rest, or `count` if they are enough"
            )
        elif step.shape == "table" and not extent.total and extent.pages > 1:
            progress.warn(f"read only {extent}. Use `paginate` for the rest, or `count` if that is enough")
        return None

    def _empty_page(self, *, is_due: bool) -> Trouble | None:
        """It is loaded once more. If the page before it stated no more rows, it may then be the end."""
        progress, checkpoint = self.progress, self.world.history.checkpoint
        can_load = (
            checkpoint.replayable
            and not checkpoint.posted
            and not risk_of_loading(self.world, progress, checkpoint.url)
        )
        if can_load and not progress.was_restored:
            progress.note_page_spoiled()
            return Trouble(Symptom.BUSY, "this page of the list is empty")
        return Trouble(Symptom.ERROR_PAGE, "this page of the list is empty, and more rows are due") if is_due else None

    def _keep_texts(self, texts: list[str]) -> Trouble | None:
        step = self.step
        if len(texts) == 1 and lexicon.is_just(texts[0], "loading") and (step.shape == "from" or not self.is_final):
            return Trouble(Symptom.BUSY, f'{step.target} still says "{texts[0]}"')
        if step.match:
            matches = [match for text in texts if (match := re.search(step.match, text))]
            if not matches:
                return Trouble(Symptom.UNMET, f'"{texts[0][:120]}" does not match {step.match}')
            texts = [match[1 if match.re.groups else 0] or "" for match in matches]
        return self._keep(texts[0] if step.shape == "from" else texts)

    def _keep(self, value: str | list[Any]) -> Trouble | None:
        """Under `paginate`, `count` is for all the pages together."""
        count = self.step.count
        if count and isinstance(value, list) and not self.progress.goal.listing and not meets_count(len(value), count):
            return Trouble(Symptom.UNMET, f"{len(value)} were read, and `count` asks for {count}")
        self.progress.note_value(value)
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

    async def _scroll_through(self, element: Element) -> list[Item] | Trouble:
        collected, last = Collected(), element.ref

        async def read() -> tuple[int, int]:
            nonlocal last
            for item in await self._items(element) or ():
                collected.add(item)
                last = item["ref"]
            return len(collected.items), last

        return await scroll_through(self.world, element.frame, read) or list(collected.items.values())


ACTION = ExtractAction
