"""Whether a field still holds what was typed. Reformatting is fine, loss is not."""

from __future__ import annotations

import operator
import re
from decimal import Decimal

from unstuck.core.language.dates import MONTHS, read_moment
from unstuck.core.language.words import normal

_AMOUNT = re.compile(r"([-−]?)\s*[^\w\s.,()-]?\s*([-−]?)(\d[\d.,'\s]*|[.,]\d+)\s*(?:[^\w\s.,()-]|[A-Za-z]{1,3})?")
_GROUPED = r"\d{{1,3}}(?:[{}'\s]\d{{3}})+|\d*"


def same_value(typed: str, shown: str) -> bool:
    """Whether `shown` is `typed`, allowing for a field's formatting of numbers, dates and codes."""
    if typed.split() == shown.split() or typed.casefold().split() == shown.casefold().split():
        return True
    if ":" not in typed and _date(typed):
        # A picker may add the day's start to a date.
        shown = re.sub(r"[ T]00:00(:00)?$", "", shown.strip())
    ours, theirs = amounts(typed), amounts(shown)
    if ours & theirs:
        return _same_amount(typed, shown)
    if ours and theirs and not (typed.strip().isdigit() and shown.count(".") > 1):
        return _bare(typed) == _bare(shown) and not re.search(r"[-−.,]", typed + shown)
    if ":" in typed and (moment := read_moment(typed)) and moment.time:
        readings = {read_moment(shown, order) for order in ("dd mm yyyy", "mm dd yyyy")}
        return moment in readings if any(readings) else _same_under_mask(typed, shown)
    if (date := _date(typed)) and (other := _date(shown)):
        return _same_date(date, other)
    return _same_under_mask(typed, shown)


def is_reformatted(typed: str | None, shown: str | None) -> bool:
    """Looser than `same_value`: the field has cut, padded or dressed the text, and has not dropped or replaced it."""
    ours, theirs = _bare(typed or ""), _bare(shown or "")
    if typed and shown and amounts(typed) and amounts(shown):
        return same_value(typed, shown)
    return bool(ours and theirs) and (ours in theirs or theirs in ours or same_value(typed or "", shown or ""))


def _same_amount(typed: str, shown: str) -> bool:
    """For two texts that can be read as the same number."""
    if re.search(r"\d\.\d{3}$", typed.strip()) and typed.count(".") == 1 and not re.search(r"[.,]", shown):
        # The point in 1.250 is a decimal point, so 1250 is a different value.
        return min(amounts(typed)) in amounts(shown)
    # A number field drops a postcode's leading zero.
    return not re.fullmatch(r"0\d+", typed.strip()) or _bare(shown).startswith(typed.strip())


def _same_date(date: list[int], other: list[int]) -> bool:
    return other in (date, date[::-1]) or (sorted(date) == sorted(other) and (date[0] > 31) != (other[0] > 31))


def _same_under_mask(typed: str, shown: str) -> bool:
    bare = _bare(typed)
    if not bare:
        return False
    if bare == _bare(shown):
        # Input masks move the separators in codes and numbers. In words, punctuation is part of the value.
        coded = not re.search(r"[^\W\d]{5}|[^\w\s()./:+-]", typed) and any(char.isdigit() for char in typed)
        return coded or _is_subsequence(re.sub(r"\s", "", typed.casefold()), shown.casefold())
    # A phone mask adds the country code.
    return bare.isdigit() and len(bare) >= 7 and shown.lstrip().startswith("+") and _bare(shown)[-len(bare) :] == bare


def shows_option(option: str, shown: str) -> bool:
    """Whether a closed dropdown shows this option, and not a longer one that starts the same."""
    wanted = normal(option)
    return any(wanted == normal(part) for part in [shown, *shown.splitlines(), *re.split(r"[\n×,:]|^[@#•]\s", shown)])


def _bare(text: str) -> str:
    return "".join(char for char in text.casefold() if char.isalnum())


def _is_subsequence(part: str, whole: str) -> bool:
    rest = iter(whole)
    return all(char in rest for char in part)


def amounts(text: str) -> set[Decimal]:
    """The numbers that the text may mean, with either a point or a comma for decimals."""
    found = _AMOUNT.fullmatch(text.strip())
    if not found:
        return set()
    readings = set()
    for decimal, group in (".,", ",."):
        whole, _, fraction = found[3].strip().partition(decimal)
        if re.fullmatch(_GROUPED.format(group), whole) and re.fullmatch(r"\d*", fraction):
            sign = "-" if found[1] or found[2] else ""
            readings.add(Decimal(f"{sign}0{''.join(filter(str.isdigit, whole))}.{fraction}0"))
    return readings


def _date(text: str) -> list[int]:
    words = re.findall(r"\d+|[a-z]{3,}", re.sub(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*", "", text.casefold()))
    parts = [int(w) if w.isdigit() else MONTHS.index(w[:3]) + 1 if w[:3] in MONTHS else -1 for w in words[:4]]
    dated = len(parts) == 3 and min(parts) > 0 and sorted(parts)[1] <= 31 and 1000 <= max(parts) <= 9999
    return parts if dated else []


def meets_count(count: int, wanted: str) -> bool:
    """`wanted` is a number, or a comparison such as ">=1"."""
    tests = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
    bound = re.fullmatch(r"\s*([<>]=?|=?)\s*([0-9]{1,9})\s*", wanted)
    return bool(bound and tests.get(bound[1], operator.eq)(count, int(bound[2])))
