"""Dates and times as a task gives them, and as a field wants them."""

from __future__ import annotations

import datetime as dt
import re
from dataclasses import dataclass

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_TIME = re.compile(r"(?:^|[\sT,]+)(\d{1,2}):(\d\d)(?::(\d\d))?\s*(?:([ap])\.?m\.?)?$", re.IGNORECASE)
# How placeholders spell the parts of a date, in English, German, French, Italian, Spanish and Dutch.
_PART = re.compile(
    r"(?<![a-z])(?:(?P<year>yyyy|jjjj|aaaa|yy)|(?P<month>mm)|(?P<day>dd|tt|jj|gg))(?![a-z])", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class Moment:
    day: dt.date | None
    time: dt.time | None

    def by_unit(self, *, twelve_hours: bool = False) -> dict[str, str]:
        """The keys to type for each part."""
        day, time = self.day, self.time
        keys: dict[str, str] = {}
        if day:
            keys |= {"year": f"{day.year:04}", "month": f"{day.month:02}", "day": f"{day.day:02}"}
        if time:
            hour, meridiem = time.hour % 12 or 12 if twelve_hours else time.hour, "AP"[time.hour >= 12]
            keys |= {"hour": f"{hour:02}", "minute": f"{time:%M}", "second": f"{time:%S}", "meridiem": meridiem}
        return keys

    def written_as(self, placeholder: str) -> str | None:
        """A date in the format that a placeholder such as "DD.MM.YYYY" shows."""
        parts, keys = list(_PART.finditer(placeholder)), self.by_unit()
        if self.time or not _order(placeholder) or len(parts) != 3:
            return None
        return _PART.sub(
            lambda part: keys[part.lastgroup or ""][-len(part[0]) :], placeholder[parts[0].start() : parts[2].end()]
        )


def read_moment(text: str, placeholder: str = "") -> Moment | None:
    """None unless it can be read in only one way. The field's placeholder may give the order of day and month."""
    clock = _TIME.search(text.strip())
    rest = text.strip()[: clock.start()] if clock else text.strip()
    try:
        day, time = _read_day(rest, _order(placeholder)) if rest else None, _read_time(clock) if clock else None
    except ValueError:
        return None
    return Moment(day, time) if day or time else None


def _order(placeholder: str) -> list[str]:
    order = [part.lastgroup or "" for part in _PART.finditer(placeholder)][:3]
    return order if len(set(order)) == 3 else []


def _read_time(clock: re.Match[str]) -> dt.time:
    hour = int(clock[1]) % 12 + 12 * (clock[4].lower() == "p") if clock[4] else int(clock[1])
    return dt.time(hour, int(clock[2]), int(clock[3] or 0))


def _read_day(text: str, order: list[str]) -> dt.date:
    words = re.findall(r"[0-9]{1,4}|[^\W\d]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text.casefold()))
    if len(words) != 3:
        raise ValueError(text)
    if named := [word for word in words if word[:3] in MONTHS]:
        day, year = sorted((word for word in words if word != named[0]), key=len)
        parts = {"year": year, "month": str(MONTHS.index(named[0][:3]) + 1), "day": day}
    else:
        parts = dict(zip(_order_of(words, order), words, strict=True))
    if len(parts["year"]) != 4:
        raise ValueError(text)
    return dt.date(**{unit: int(number) for unit, number in parts.items()})


def _order_of(words: list[str], given: list[str]) -> list[str]:
    first, second = int(words[0]), int(words[1])
    if len(words[0]) == 4:
        return ["year", "month", "day"]
    if given:
        return given
    if first <= 12 and second <= 12 and first != second:
        raise ValueError(words)
    return ["day", "month", "year"] if first > 12 else ["month", "day", "year"]
