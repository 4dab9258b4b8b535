"""Parses YAML or JSON into nodes. Uses parser events, so scalars stay strings and size limits apply early."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from unstuck.core.errors import TaskError
from unstuck.core.task import Place
from unstuck.tasks import limits
from unstuck.tasks.nodes import List, Map, Node, Text, too_deep
from unstuck.tasks.references import references
from unstuck.tasks.suggest import shown
from unstuck.tasks.syntax_errors import CURLY_QUOTES, QUOTE_IT, explain

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_LINE_BREAK = re.compile("[\n\x85\u2028\u2029]")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]")
_JSON_ONLY = re.compile(r"(\\ud[89ab]..\\ud[c-f]..)|\\.|([\x7f-\x9f\u2028\u2029\ufffe\uffff])", re.IGNORECASE)
_CUT_BY_COMMENT = re.compile(r"\s*#[^\s#]")
_IN_CURLY_QUOTES = re.compile("[“”„][^“”]*[”“]|‘.*’")
_HARMLESS_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "seq", "map")}


@dataclass(slots=True)
class Size:
    """A document's size with its aliases expanded."""

    values: int = 0
    characters: int = 0

    def add(self, values: int, characters: int, place: Place) -> None:
        self.values += values
        self.characters += characters
        if self.values > limits.VALUES or self.characters > limits.CHARACTERS:
            raise TaskError(
                f"the task passes the limit of {limits.VALUES:,} values or {limits.CHARACTERS:,} characters, "
                "counting each use of an alias or an included file",
                "Loop with `repeat` or `for_each`, and keep long lists in a CSV file.",
                place,
            )


def parse_document(text: str, file: str, size: Size | None = None) -> Node:
    text = _json_as_yaml(text)
    lines = _LINE_BREAK.split(text)
    if control := _UNPRINTABLE.search(text):
        place = Place(file, text.count("\n", 0, control.start()) + 1)
        raise TaskError(f"there is an invisible control character, U+{ord(control[0]):04X}", "Delete it.", place)
    try:
        return _Builder(yaml.parse(text, Loader=_LOADER), lines, file, size or Size()).document()
    except yaml.MarkedYAMLError as error:
        raise explain(error, lines, file) from None


def _json_as_yaml(text: str) -> str:
    """Rewrite the few JSON constructs that are not valid YAML, keeping line numbers."""
    if not text.lstrip().startswith(("{", "[")):
        return text
    try:
        json.loads(text, parse_int=str)
    except (ValueError, RecursionError):
        return text

    def respell(found: re.Match[str]) -> str:
        char = json.loads(f'"{found[1]}"') if found[1] else found[2]
        return f"\\U{ord(char):08x}" if char else found[0]

    return _JSON_ONLY.sub(respell, text.replace("\t", " "))


@dataclass(slots=True)
class _Anchored:
    node: Node
    size: Size
    height: int


class _Builder:
    def __init__(self, events: Iterator[Any], lines: list[str], file: str, size: Size) -> None:
        self._events, self._lines, self._file, self._size = events, lines, file, size
        self._anchors: dict[str, _Anchored] = {}
        self._deepest = 0
        self._place = Place(file, 1)

    def document(self) -> Node:
        root: Node | None = None
        for event in self._events:
            if not isinstance(event, yaml.DocumentStartEvent):
                continue
            node = self._node(next(self._events), 0)
            if isinstance(node, Text) and not node.text:
                continue
            if root is not None:
                fix = "Keep one task in a file, and join files with `include`."
                raise TaskError("a second document starts after `---`", fix, node.place)
            root = node
        return root or Text(Place(self._file, 1), "")

    def _place_of(self, event: Any) -> Place:
        line = min(event.start_mark.line + 1, len(self._lines))
        if line != self._place.line:
            self._place = Place(self._file, line)
        return self._place

    def _node(self, event: Any, depth: int) -> Node:
        place = self._place_of(event)
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), depth, place)
        if event.tag and event.tag not in _HARMLESS_TAGS:
            raise TaskError("a value that starts with `!` is read as a YAML tag", QUOTE_IT, place)
        if not event.anchor:
            return self._content(event, depth, place)
        values, characters, deepest = self._size.values, self._size.characters, self._deepest
        self._deepest = depth
        node = self._content(event, depth, place)
        size = Size(self._size.values - values, self._size.characters - characters)
        self._anchors[event.anchor] = _Anchored(node, size, self._deepest - depth)
        self._deepest = max(deepest, self._deepest)
        return node

    def _alias(self, name: str, depth: int, place: Place) -> Node:
        anchored = self._anchors.get(name)
        if anchored is None:
            fix = "If it is text, put it in quotes. An alias must follow the whole of its anchor's value."
            raise TaskError("a value that starts with `*` is read as an alias, and this one has no anchor", fix, place)
        self._size.add(anchored.size.values, anchored.size.characters, place)
        self._check_depth(depth + anchored.height, place)
        return anchored.node

    def _check_depth(self, depth: int, place: Place) -> None:
        if depth > limits.YAML_DEPTH:
            raise too_deep(place)
        self._deepest = max(self._deepest, depth)

    def _content(self, event: Any, depth: int, place: Place) -> Node:
        if isinstance(event, yaml.ScalarEvent):
            return self._text(event, place)
        self._size.add(1, 0, place)
        self._check_depth(depth + 1, place)
        if isinstance(event, yaml.MappingStartEvent):
            return self._map(bool(event.flow_style), depth + 1, place)
        node = List(place)
        while not isinstance(item := next(self._events), yaml.SequenceEndEvent):
            node.items.append(self._node(item, depth + 1))
        return node

    def _text(self, event: Any, place: Place) -> Text:
        text: str = event.value
        self._size.add(1, len(text), place)
        if not event.style:
            if _CUT_BY_COMMENT.match(*self._after(event)):
                fix = 'Put the whole value in quotes, as in css: "#id". If it is a comment, put a space after the #.'
                raise TaskError("an unquoted `#` starts a comment, so the rest of the line would be lost", fix, place)
            if _IN_CURLY_QUOTES.fullmatch(text):
                raise TaskError(*CURLY_QUOTES, place)
            if event.anchor and not text:
                raise TaskError("a value that starts with `&` is read as an anchor", QUOTE_IT, place)
        if "${" in text:
            references(text, place)
        return Text(place, text)

    def _after(self, event: Any) -> tuple[str, int]:
        mark = event.end_mark
        return (self._lines[mark.line], mark.column) if mark.line < len(self._lines) else ("", 0)

    def _map(self, in_braces: bool, depth: int, place: Place) -> Map:
        node = Map(place)
        merged: list[Node] = []
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            key = self._node(event, depth) if isinstance(event, yaml.ScalarEvent | yaml.AliasEvent) else None
            if not isinstance(key, Text):
                fix = "A variable is written ${name}, not {{name}}. Put any other value with braces in quotes."
                raise TaskError("a list or a mapping is used as a key", fix, self._place_of(event))
            value = self._node(next(self._events), depth)
            if in_braces and isinstance(value, Text) and not value.text:
                self._require_colon(event, key)
            if key.text == "<<" and not getattr(event, "style", None):
                merged += value.items if isinstance(value, List) else [value]
            elif key.text in node.values:
                cause = f"the key {shown(key.text)} is given twice (first on line {node.key_places[key.text].line})"
                raise TaskError(cause, "Remove one. If it begins a new step, put `- ` before it.", key.place)
            else:
                node.values[key.text], node.key_places[key.text] = value, key.place
        for source in merged:
            if not isinstance(source, Map):
                raise TaskError("`<<` merges mappings only", "Give it the alias of a mapping.", source.place)
            for name, value in source.values.items():
                node.values.setdefault(name, value)
                node.key_places.setdefault(name, source.key_places[name])
        return node

    def _require_colon(self, event: Any, key: Text) -> None:
        line, column = self._after(event)
        if not line[column : column + 80].lstrip().startswith(":"):
            fix = "A comma ends a value inside { }, so put a value that holds one in quotes. Put a space after a colon."
            raise TaskError("an entry inside { } is not of the form `key: value`", fix, key.place)
