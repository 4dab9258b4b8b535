"""Reads what a list says of its own extent: "Page 2 of 3", "1-25 of 60"."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

_NUMBER = r"(\d{1,3}(?:[,.\u00a0\u202f']\d{3})+|\d{1,9})"
_OF = r"(?:(?:out )?of|von|sur|de|di|van|z|av|af|/)"
# "of 100+" and "of 1.5k" are no totals.
_TOTAL = rf"\s*{_OF}\s*{_NUMBER}(?![\d+%/]|[.,]\d|k\b)"
_PAGES = re.compile(rf"\b(?:page|seite|p[aá]gina|strona|sid[ae])\s*:?\s*{_NUMBER}{_TOTAL}", re.IGNORECASE)
_RANGE = re.compile(
    rf"(?<![\d/.,:-]){_NUMBER}\s*(?:[-\u2010-\u2015]|to|bis|à|al?|tot|t/m)\s*{_NUMBER}(?: [^\W\d]+)?{_TOTAL}",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Extent:
    """Each number is 0 where the page does not state it."""

    page: int = 0
    pages: int = 0
    first: int = 0
    last: int = 0
    total: int = 0

    @property
    def has_more(self) -> bool:
        return self.last < self.total if self.total else self.page < self.pages

    @property
    def rows(self) -> int:
        return self.last - self.first + 1 if self.total else 0

    def __bool__(self) -> bool:
        return bool(self.pages or self.total)

    def __str__(self) -> str:
        return (
            f"rows {self.first} to {self.last} of {self.total}" if self.total else f"page {self.page} of {self.pages}"
        )


def stated_extent(scopes: Iterable[str], pager: Sequence[int] = ()) -> Extent:
    """From the first text that states one. `pager` has the current page's number, and those that it links to."""
    for text in scopes:
        pages = {each for each in _numbers(_PAGES, text) if 0 < each[0] <= each[1]}
        ranges = {each for each in _numbers(_RANGE, text) if 0 < each[0] <= each[1] <= each[2]}
        if len(pages) > 1 or len(ranges) > 1:
            # They belong to different lists.
            return Extent()
        if pages or ranges:
            return Extent(*next(iter(pages), (0, 0)), *next(iter(ranges), ()))
    return Extent(pager[0], max(pager)) if pager else Extent()


def _numbers(pattern: re.Pattern[str], text: str) -> Iterable[tuple[int, ...]]:
    return (tuple(int(re.sub(r"\D", "", each)) for each in found.groups()) for found in pattern.finditer(text))
