"""The `compare` condition."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

from unstuck.core.errors import TaskError
from unstuck.core.values import amounts

_ORDERS: Mapping[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}
_OF_TEXTS: Mapping[str, Callable[[str, str], bool]] = {
    "contains": operator.contains,
    "starts with": str.startswith,
    "ends with": str.endswith,
}
RELATIONS = (*_ORDERS, *_OF_TEXTS)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d)?")


def compare(left: str, relation: str, right: str) -> bool:
    """Raises TaskError where the answer would be a guess."""
    one, other = (" ".join(each.casefold().split()) for each in (left, right))
    if relation in _OF_TEXTS:
        return _OF_TEXTS[relation](one, other)
    holds, asked = _ORDERS[relation], f'"{left[:80]}" {relation} "{right[:80]}"'
    if one == other or all(map(_ISO_DATE.fullmatch, (one, other))):
        return holds(one, other)
    answers = {holds(ours, theirs) for ours in amounts(one) for theirs in amounts(other)}
    if len(answers) > 1:
        fix = "Extract it without its thousands separator, or with its decimals."
        raise TaskError(f"{asked} depends on whether a point or a comma marks decimals", fix)
    if answers:
        return answers.pop()
    if relation in ("=", "!="):
        return holds(one, other)
    fix = "Keep only the number with the `match` of `extract`, and write dates like 2027-03-04."
    raise TaskError(f"{asked} compares neither two numbers nor two dates", fix)
