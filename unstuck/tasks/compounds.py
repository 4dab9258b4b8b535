"""Parsers for structured values: targets, conditions, `confirm`, `using` and lists."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from unstuck.core.comparisons import RELATIONS
from unstuck.core.errors import TaskError
from unstuck.core.task import BrowserSettings, Condition, Confirm, Target
from unstuck.tasks import grammar, scalars
from unstuck.tasks.files import known_encoding
from unstuck.tasks.grammar import KeySpec, Kind
from unstuck.tasks.hints import KEYWORD_HINTS
from unstuck.tasks.nodes import List, Map, Node, Text, described, is_blank
from unstuck.tasks.suggest import listed, shown, suggest


def suggest_key(word: str, known: Iterable[str]) -> str:
    keys = list(known)
    ours = KEYWORD_HINTS.get(word.lower(), word)
    return suggest(ours if ours in keys else word, keys)


def target(node: Node, key: str) -> Target:
    if isinstance(node, Text):
        return Target(text=scalars.words(node, key))
    found = Target(**_parts(node, key, grammar.TARGET_KEYS, "a target"))
    if found.css and found.xpath:
        raise TaskError("a target has both `css` and `xpath`", "Keep one of them.", node.place)
    if found.recorded and found == Target(recorded=found.recorded):
        raise TaskError("a target has only `recorded`", "Add its words as `text`, or a selector as `css`.", node.place)
    return found


def condition(node: Node, key: str) -> Condition:
    if isinstance(node, Text):
        return Condition(text=scalars.words(node, key))
    return Condition(**_parts(node, key, grammar.CONDITION_KEYS, "a condition"))


def confirm(node: Node, key: str) -> Confirm:
    return Confirm(**_parts(node, key, grammar.CONFIRM_KEYS, "`confirm`"))


def browser(node: Node | None) -> BrowserSettings:
    if node is None or is_blank(node) or (isinstance(node, Map) and not node.values):
        return BrowserSettings()
    return BrowserSettings(**_parts(node, "browser", grammar.BROWSER_KEYS, "`browser`"))


def changed_browser(settings: BrowserSettings, changes: Node) -> BrowserSettings:
    """A header that is given adds to the task's, and any other setting replaces it."""
    parts = _parts(changes, "browser", grammar.BROWSER_KEYS, "`browser`")
    parts["headers"] = (*settings.headers, *parts.get("headers", ()))
    return replace(settings, **parts)


def using(node: Node, key: str) -> tuple[tuple[str, str], ...]:
    return _mapping(node, key, "{Plan: Team}")


def readings(node: Node, key: str) -> tuple[tuple[str, str], ...]:
    pairs = _mapping(node, key, "{value: Turin}")
    return tuple((scalars.reading(Text(node.place, name), key), value) for name, value in pairs)


def network(node: Node, key: str) -> tuple[tuple[str, str], ...]:
    pairs = [(Text(node.place, name), Text(node.place, value)) for name, value in _mapping(node, key, "{latency: 400}")]
    return tuple((scalars.choice(name, key, grammar.NETWORK_KEYS), scalars.number(n, name.text)) for name, n in pairs)


def modifiers(node: Node, key: str) -> tuple[str, ...]:
    known = [each.lower() for each in grammar.MODIFIERS]
    return tuple(scalars.choice(each, key, known).title() for each in one_or_many(node))


def one_or_many(node: Node | None) -> list[Node]:
    if node is None or is_blank(node):
        return []
    return node.items if isinstance(node, List) else [node]


def comparison(node: Node, key: str) -> tuple[str, ...]:
    parts = tuple(scalars.text(each, key) for each in node.items) if isinstance(node, List) else ()
    if len(parts) != 3 or parts[1] not in RELATIONS:
        fix = f'Write it like {key}: ["${{total}}", ">", 100], with one of {", ".join(RELATIONS)}.'
        raise TaskError(f"`{key}` takes a value, a relation and another value", fix, node.place)
    return parts


def _two(node: Node, key: str) -> list[Node]:
    if not isinstance(node, List) or len(node.items) != 2:
        raise TaskError(f"`{key}` takes a list of two", f"Write it like {key}: [1, 2].", node.place)
    return node.items


def _mapping(node: Node, key: str, example: str) -> tuple[tuple[str, str], ...]:
    if not isinstance(node, Map):
        fix = f"Give names and values, as in {key}: {example}."
        raise TaskError(f"`{key}` takes a mapping, but this is {described(node)}", fix, node.place)
    return tuple(_row(node).items())


def scroll(node: Node, key: str) -> str | Target:
    if isinstance(node, Text):
        word = node.text.strip().lower()
        if word in grammar.NO_ARGUMENT:
            return "down"
        if word in grammar.DIRECTIONS:
            return word
        if pixels := re.fullmatch(grammar.PIXELS_PATTERN, word):
            return str(int(pixels[1]))
    return target(node, key)


def items(node: Node, key: str) -> str | tuple[str | Mapping[str, str], ...]:
    if isinstance(node, List):
        return tuple(_row(item) if isinstance(item, Map) else _item(item) for item in node.items)
    if isinstance(node, Text) and ("${" in node.text or node.text.lower().endswith(grammar.TABLE_SUFFIXES)):
        return node.text
    fix = "Write a list such as [a, b], a variable such as ${rows}, or a file such as rows.csv or rows.xlsx."
    raise TaskError(f"`{key}` takes a list, a CSV file or a workbook", fix, node.place)


def _item(node: Node) -> str:
    if not isinstance(node, Text):
        raise TaskError("an item is itself a list", "Name its parts, as in {name: Ada, city: Turin}.", node.place)
    return node.text


def _row(node: Map) -> dict[str, str]:
    return {column: scalars.text(cell, column) for column, cell in node.values.items()}


def _parts(node: Node, key: str, keys: Mapping[str, KeySpec], what: str) -> dict[str, Any]:
    if not isinstance(node, Map) or not node.values:
        found = "empty" if isinstance(node, Map) else described(node)
        fix = f"Give a mapping of {listed(keys)}." + (" Words in [ ] need quotes." if isinstance(node, List) else "")
        raise TaskError(f"`{key}` cannot be {found}", fix, node.place)
    for word in node.values:
        if word not in keys:
            raise TaskError(
                f"{shown(word)} is not a key of {what}", _fix_for_unknown_part(word, keys), node.key_places[word]
            )
    for word, spec in keys.items():
        if spec.required and word not in node.values:
            raise TaskError(f"{what} needs `{word}`", f"Add `{word}:`. {spec.about}", node.place)
    return {keys[word].attribute: READERS[keys[word].kind](value, word) for word, value in node.values.items()}


def _fix_for_unknown_part(word: str, keys: Mapping[str, KeySpec]) -> str:
    if keys is grammar.CONDITION_KEYS and word in grammar.TARGET_KEYS:
        return f"Put a target under `visible`, as in {{visible: {{{word}: …}}}}."
    is_step_key = word in grammar.COMMON_KEYS or any(word in verb.keys for verb in grammar.VERBS.values())
    if is_step_key and keys is not grammar.BROWSER_KEYS:
        return f"`{word}` belongs to the step: line it up with the verb."
    return suggest_key(word, keys)


READERS: Mapping[Kind, Callable[[Node, str], object]] = {
    Kind.NOTHING: scalars.nothing,
    Kind.TEXT: scalars.text,
    Kind.WORDS: scalars.words,
    Kind.NAME: scalars.name,
    Kind.FLAG: scalars.flag,
    Kind.COUNT: scalars.count,
    Kind.BOUND: scalars.bound,
    Kind.TIMEOUT: scalars.timeout,
    Kind.WAIT: scalars.wait,
    Kind.KEY: scalars.keystroke,
    Kind.ROLE: scalars.role,
    **{kind: partial(scalars.choice, choices=choices) for kind, choices in grammar.CHOICES.items()},
    Kind.CODE: scalars.code,
    Kind.SIZE: scalars.size,
    Kind.READING: scalars.reading,
    Kind.READINGS: readings,
    Kind.NETWORK: network,
    Kind.LOCALE: scalars.locale,
    Kind.TIMEZONE: scalars.timezone,
    Kind.MODIFIERS: modifiers,
    Kind.LIST: lambda node, key: tuple(scalars.words(each, key) for each in one_or_many(node)),
    Kind.PAIR: lambda node, key: tuple(scalars.text(each, key) for each in _two(node, key)),
    Kind.COMPARISON: comparison,
    Kind.ENCODING: lambda node, key: known_encoding(scalars.words(node, key), node.place),
    Kind.POINT: lambda node, key: tuple(scalars.number(each, key) for each in _two(node, key)),
    Kind.REGEX: scalars.regex,
    Kind.OUTPUT: scalars.output,
    Kind.SCROLL: scroll,
    Kind.TARGET: target,
    Kind.CONDITION: condition,
    Kind.CONFIRM: confirm,
    Kind.ITEMS: items,
    Kind.USING: using,
    Kind.HEADERS: lambda node, key: _mapping(node, key, "{X-Team: finance}"),
}
