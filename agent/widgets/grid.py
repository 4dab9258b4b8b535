"""Reads a table or a grid whole. One that draws only the rows or columns in view is scrolled through."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from unstuck.agent.trouble import Trouble
from unstuck.agent.widgets.long_list import Collected, scroll_through
from unstuck.agent.world import World
from unstuck.core.element import Element
from unstuck.core.trace import Symptom

Row = dict[str, str]
_MOST_WIDTHS = 100


class Grid:
    def __init__(self, world: World, element: Element, *, paged: bool = False) -> None:
        self._world, self._element, self._paged = world, element, paged
        # For each column: its visible name, and its name for a screen reader.
        self._head: dict[int, tuple[str, str]] = {}
        # Rows that state their index are merged by it, as their cells may come one part at a time.
        self._numbered: dict[int, dict[int, str]] = {}
        self._others: list[dict[int, str]] = []
        self._collected = Collected()
        self._anchor = element.ref
        # From aria-rowcount. It may include the grid's other pages.
        self.stated_rows = 0

    async def read(self, *, scrolling: bool) -> Trouble | None:
        if not (drawn := await self._call("readGrid")):
            return Trouble(Symptom.MISSING, f"{self._element} is not a table")
        self.stated_rows = drawn["stated_rows"]
        is_wide = drawn["stated_columns"] > len(drawn["head"]) and all(row["index"] for row in drawn["rows"])
        if not drawn["rows"] or not (scrolling or drawn["undrawn"] or is_wide):
            self._take(drawn)
            return None
        self._anchor = drawn["anchor"] or self._anchor
        await self._rewind(across=is_wide)
        for _ in range(_MOST_WIDTHS):
            if trouble := await scroll_through(self._world, self._element.frame, self._read_more, may_grow=scrolling):
                return trouble
            if not (is_wide and await self._call("scrollAcross")):
                break
            await self._rewind(across=False)
        self._others = [dict(item["value"]) for item in self._collected.items.values()]
        await self._rewind(across=is_wide)
        return self._gap()

    def rows(self, columns: Sequence[str] = ()) -> list[Row] | Trouble:
        lines = [*(self._numbered[index] for index in sorted(self._numbered)), *self._others]
        lines = [line for line in lines if any(line.values())]
        names = self._names(lines)
        if columns:
            by_name = {_folded(name): column for name, column in reversed(names.items())}
            if missing := [name for name in columns if _folded(name) not in by_name]:
                there = ", ".join(f'"{name}"' for name in names)
                return Trouble(Symptom.UNMET, f'the table has no column "{missing[0]}", only {there}')
            names = {name: names.get(name, by_name[_folded(name)]) for name in columns}
        return [{name: line.get(column, "") for name, column in names.items()} for line in lines]

    def _names(self, lines: list[dict[int, str]]) -> dict[str, int]:
        """A column with no visible name and no text is padding, or holds only controls."""
        names: dict[str, int] = {}
        for column, (visible, spoken) in sorted(self._head.items()):
            if visible or any(line.get(column) for line in lines):
                name = base = visible or spoken or f"column {column + 1}"
                for number in range(2, len(names) + 2):
                    name = f"{base} {number}" if name in names else name
                names[name] = column
        return names

    async def _call(self, name: str, **options: Any) -> Any:
        return await self._world.session.call(
            self._element.frame, name, ref=self._element.ref, paged=self._paged, **options
        )

    async def _rewind(self, *, across: bool) -> None:
        if drawn := await self._call("readGrid"):
            await self._world.session.call(self._element.frame, "scrollPage", ref=drawn["anchor"], how="top")
        if across:
            await self._call("scrollAcross", back=True)
        await self._world.settled(self._world.policy.step_timeout, timers=300)

    async def _read_more(self) -> tuple[int, int]:
        if drawn := await self._call("readGrid", scrolling=True):
            self._take(drawn)
            self._anchor = drawn["anchor"] or self._anchor
        return len(self._numbered) + len(self._collected.items), self._anchor

    def _take(self, drawn: dict[str, Any]) -> None:
        for column, visible, spoken in drawn["head"]:
            if visible or column not in self._head:
                self._head[column] = visible, spoken
        indexes = [row["index"] for row in drawn["rows"]]
        is_numbered = all(indexes) and len(set(indexes)) == len(indexes)
        for row in drawn["rows"]:
            if is_numbered:
                cells = self._numbered.setdefault(row["index"], {})
                cells.update((column, text) for column, text in row["value"] if text)
            elif "at" in row:
                self._collected.add(row)
            else:
                self._others.append(dict(row["value"]))

    def _gap(self) -> Trouble | None:
        """A row between two others that was never drawn, or stayed blank, had not loaded."""
        filled = sorted(index for index, cells in self._numbered.items() if cells)
        if filled and len(filled) <= filled[-1] - filled[0]:
            seen = f"{filled[-1] - filled[0] + 1 - len(filled)} rows of {self._element} were never shown"
            return Trouble(Symptom.UNMET, seen, definite=True)
        return None


def _folded(name: str) -> str:
    return " ".join(name.casefold().split())
