"""References whose value is computed: `${date:yesterday}` and `${totp:SEED}`."""

from __future__ import annotations

import re
from datetime import datetime, timedelta

from unstuck.core.errors import TaskError
from unstuck.core.one_time_code import OneTimeCode
from unstuck.core.task import Place

TOTP = "totp:"
# The prefix of a date, and the name under which a run's variables hold the moment at which it began.
DATE = "date:"
_DAYS = {"now": 0, "today": 0, "yesterday": -1, "tomorrow": 1}
_SHIFTS = {"last": -1, "this": 0, "next": 1}
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_RELATIVE = re.compile(r"in (\d{1,4}) (day|week)s?|(\d{1,4}) (day|week)s? ago")
_EDGE = re.compile(r"(start|end) of (last|this|next) (week|month|quarter|year)")
# Those that mean the same on every system.
_CODES = "aAbBdGHIjmMpSuVyYz%"


def date_of(reference: str, now: datetime, place: Place) -> str:
    when, _, pattern = reference.removeprefix(DATE).partition(":")
    when = " ".join(when.lower().split())
    if not (moment := _moment(when, now)):
        fix = "Write today, now, yesterday, tomorrow, `3 days ago`, `in 2 weeks` or `end of last month`."
        raise TaskError(f"${{{reference}}} names no date", fix, place)
    pattern = pattern or ("%Y-%m-%d %H:%M" if when == "now" else "%Y-%m-%d")
    codes = re.findall(r"%(.?)", pattern)
    if not codes or not all(code and code in _CODES for code in codes):
        raise TaskError(f"${{{reference}}} has an unknown format", "Write one such as %d.%m.%Y or %B %Y.", place)
    return moment.strftime(pattern)


def _moment(when: str, now: datetime) -> datetime | None:
    if when in _DAYS:
        return now + timedelta(_DAYS[when])
    if found := _RELATIVE.fullmatch(when):
        count, unit = (int(found[1]), found[2]) if found[1] else (-int(found[3]), found[4])
        return now + timedelta(count * (7 if unit == "week" else 1))
    if not (found := _EDGE.fullmatch(when)):
        return None
    is_end = found[1] == "end"
    return _start_of(found[3], _SHIFTS[found[2]] + is_end, now) - timedelta(is_end)


def _start_of(period: str, shift: int, now: datetime) -> datetime:
    """A week starts on Monday."""
    if period == "week":
        return now + timedelta(7 * shift - now.weekday())
    length = _MONTHS_IN[period]
    year, month = divmod(((now.year * 12 + now.month - 1) // length + shift) * length, 12)
    return now.replace(year=year, month=month + 1, day=1)


def code_of(name: str, seed: str, place: Place) -> OneTimeCode:
    try:
        return OneTimeCode.of(seed)
    except ValueError:
        fix = "Give the key that the site shows beside its QR code, or the otpauth:// address in that code."
        raise TaskError(f"the secret {name} is not the seed of a time-based code", fix, place) from None
