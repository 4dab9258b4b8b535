"""Filters out page changes that the agent did not cause: clocks and ads."""

from __future__ import annotations

import re
from collections import Counter
from functools import lru_cache

_ADVERT_SHARE = 0.2
_UNITS = r"(?:s|secs?|seconds?|m|mins?|minutes?)"
_CLOCK = re.compile(
    r"(?<!\d)(?=\d)(?:"
    r"\d\d?:\d\d(?::\d\d)?(?:[.,]\d{1,9})?(?![\d:]| ?(?:left|remaining|to go))"
    r"|[0-2]?\d[.h][0-5]\d[.m][0-5]\d(?![\d.])"
    r"|1[6-9]\d{8}(?:\d{3}|\.\d{1,9})?(?!\d| ?bytes)"
    rf"|\d{{1,5}}(?:\.\d{{1,3}})? ?(?:ms\b|{_UNITS} ago)"
    r"|(?<=expires in )\d+"
    r")"
)
_ADVERT = re.compile(r"\b(?:(?:ad|advert|promo|promotion) ?(?:#?\d+)?[:\]]|advertisement|sponsored)[\s.:]*[^\n|]{0,60}")
_OFFER = re.compile(r"\bsave [$£€]?\d+%?|\d+% off")
_DIGIT = re.compile(r"\d")


@lru_cache(maxsize=16)
def steady(text: str) -> str:
    """The text in lower case, without its clocks and its labeled ads."""
    text = _CLOCK.sub("", text.lower())
    if any(word in text for word in ("ad:", "ad ", "ad]", "advert", "sponsored", "promo")):
        text = _ADVERT.sub("", text)
    return _OFFER.sub("offer", text) if "save " in text or "% off" in text else text


def differs_by_advert(old: str, new: str, *, most_lines: int) -> bool:
    """A few words swapped for others are an ad. A changed number, or words only added or removed, is progress."""
    if abs(len(old) - len(new)) > _ADVERT_SHARE * len(new):
        return False
    old_lines, new_lines = old.splitlines(), new.splitlines()
    if len(old_lines) != len(new_lines):
        return False
    changed = [pair for pair in zip(old_lines, new_lines, strict=True) if pair[0] != pair[1]]
    if len(changed) > most_lines:
        return False
    before, after = (" ".join(pair[side] for pair in changed).split() for side in (0, 1))
    allowed = _ADVERT_SHARE * (new.count(" ") + len(new_lines))
    if len(set(after).difference(before)) > allowed:
        return False
    added, removed = (" ".join(Counter(ours) - Counter(theirs)) for ours, theirs in ((after, before), (before, after)))
    return all(any(map(str.isalpha, words)) and not _DIGIT.search(words) for words in (added, removed))
