"""Parsers for scalar values. Each takes a node and the key it appeared under."""

from __future__ import annotations

import difflib
import re
import warnings
import zoneinfo
from collections.abc import Iterable

from unstuck.core.errors import TaskError
from unstuck.core.task import Code, Place
from unstuck.tasks import grammar, limits
from unstuck.tasks.escaping import join_regex
from unstuck.tasks.hints import ROLE_HINTS
from unstuck.tasks.keyboard import normal_key
from unstuck.tasks.nodes import Node, Text, described
from unstuck.tasks.references import pieces
from unstuck.tasks.suggest import listed, shown, suggest


def text(node: Node, key: str) -> str:
    if not isinstance(node, Text):
        fix = "Give one value. If it starts with [ or { or holds a colon, put it in quotes."
        raise TaskError(f"{shown(key)} takes text, but this is {described(node)}", fix, node.place)
    return node.text


def words(node: Node, key: str) -> str:
    value = text(node, key)
    if not value.strip():
        raise TaskError(f"{shown(key)} is empty", "Give it a value. One that starts with # needs quotes.", node.place)
    return value


def name(node: Node, key: str) -> str:
    value = words(node, key)
    if not re.fullmatch(grammar.NAME_PATTERN, value):
        fix = "Write the bare name, such as `order`, with none of . $ { } = in it."
        raise TaskError(f"`{key}` takes a variable's name, and this cannot be one", fix, node.place)
    return value


def choice(node: Node, key: str, choices: Iterable[str]) -> str:
    value = _constant(node, key)
    if value.lower() not in choices:
        raise TaskError(f"`{key}` cannot be {shown(value)}", suggest(value, choices), node.place)
    return value.lower()


def flag(node: Node, key: str) -> bool:
    value = _constant(node, key)
    if value.lower() not in grammar.FLAGS:
        raise TaskError(f"`{key}` cannot be {shown(value)}", "Write true or false.", node.place)
    return grammar.FLAGS[value.lower()]


def code(node: Node, key: str) -> Code:
    return Code(words(node, key))


def size(node: Node, key: str) -> str:
    return _matching(node, key, grammar.SIZE_PATTERN, "Write the width and the height, as in 1280x720.")


def number(node: Node, key: str) -> str:
    return _matching(node, key, grammar.NUMBER_PATTERN, "Write a number.")


def bound(node: Node, key: str) -> str:
    if "${" in (value := words(node, key)):
        return value
    return _matching(node, key, grammar.BOUND_PATTERN, 'Write a number, or a comparison in quotes such as ">=1".')


def reading(node: Node, key: str) -> str:
    fix = f"Give one of {listed(grammar.READINGS)}, an @attribute or a .property."
    return _matching(node, key, grammar.READING_PATTERN, fix)


def locale(node: Node, key: str) -> str:
    return _matching(node, key, grammar.LOCALE_PATTERN, "Write a language tag with hyphens, such as de or de-DE.")


def timezone(node: Node, key: str) -> str:
    # The two that are left out are files beside the zones, which no browser knows.
    value, zones = _constant(node, key), zoneinfo.available_timezones() - {"Factory", "localtime"}
    if value not in zones:
        near = [zone for zone in sorted(zones) if f"/{zone}".lower().endswith(f"/{value.lower().replace(' ', '_')}")]
        near = near or difflib.get_close_matches(value, zones, 1, 0.8)
        fix = f"Did you mean `{near[0]}`?" if near else "Write an IANA name, such as Europe/Berlin or UTC."
        raise TaskError(f"{shown(value)} is not a time zone", fix, node.place)
    return value


def _matching(node: Node, key: str, pattern: str, fix: str) -> str:
    if not re.fullmatch(pattern, value := _constant(node, key)):
        raise TaskError(f"`{key}` cannot be {shown(value)}", fix, node.place)
    return value


def role(node: Node, key: str) -> str:
    value = words(node, key).strip()
    if "${" in value:
        return value
    if value.lower() not in grammar.ROLES:
        known = ROLE_HINTS.get(value.lower(), value)
        raise TaskError(f"{shown(value)} is not a role", suggest(known, grammar.ROLES), node.place)
    return value.lower()


def count(node: Node, key: str) -> int:
    value = _constant(node, key)
    if not re.fullmatch(grammar.COUNT_PATTERN, value):
        raise TaskError(f"`{key}` cannot be {shown(value)}", "Write a whole number, from 1.", node.place)
    return int(value.lstrip("0"))


def timeout(node: Node, key: str) -> float:
    value = float(seconds(_constant(node, key), key, limits.TIMEOUT_SECONDS, node.place))
    if not value:
        raise TaskError(f"`{key}` cannot be 0", "Allow some time, or leave it out.", node.place)
    return value


def wait(node: Node, key: str) -> str:
    value = words(node, key)
    return value if "${" in value else seconds(value, key, limits.WAIT_SECONDS, node.place)


def seconds(value: str, key: str, limit: int, place: Place) -> str:
    """A duration as a plain number of seconds."""
    found = re.fullmatch(grammar.DURATION_PATTERN, value.strip())
    if not found:
        fix = "Write it like 2, 0.5 or 500ms. To wait for words on the page, use `expect`."
        raise TaskError(f"`{key}` takes a number of seconds", fix, place)
    number = str(float(found[1]) / 1000) if found[2] == "ms" else found[1]
    if float(number) > limit:
        raise TaskError(
            f"`{key}` is over the limit of {limit:,} seconds", "It counts seconds, not milliseconds.", place
        )
    return number


def keystroke(node: Node, key: str) -> str:
    value = words(node, key)
    return value if "${" in value else normal_key(value, node.place)


def regex(node: Node, key: str) -> str:
    value = words(node, key)
    sample = join_regex((literal, reference and "1") for literal, reference in pieces(value, node.place))
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(sample)
    except (re.error, OverflowError, RecursionError) as error:
        fix = r"Put a backslash before a literal ( ) [ ] * + or ?, and use single quotes, as in 'No\. (\d+)'."
        raise TaskError(f"`{key}` is not a valid regular expression: {error}", fix, node.place) from None
    return value


def output(node: Node, key: str) -> str:
    value = words(node, key)
    if not value.lower().endswith((*grammar.OUTPUT_SUFFIXES, "}")):
        raise TaskError(f"cannot tell which format {shown(value)} is", "End it in .csv, .xlsx or .json.", node.place)
    return value


def nothing(node: Node, key: str) -> None:
    if text(node, key).lower() not in grammar.NO_ARGUMENT:
        raise TaskError(f"`{key}` takes no value", f"Write `- {key}`, once for each time.", node.place)


def _constant(node: Node, key: str) -> str:
    value = words(node, key).strip()
    if "${" in value:
        raise TaskError(f"`{key}` cannot hold a variable", "Write the value itself.", node.place)
    return value
