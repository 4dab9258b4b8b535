"""A parsed document: text, lists and mappings, each with its source location."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from unstuck.core.errors import TaskError
from unstuck.core.task import Place
from unstuck.tasks import limits


@dataclass(slots=True)
class Text:
    place: Place
    text: str


@dataclass(slots=True)
class List:
    place: Place
    items: list[Node] = field(default_factory=list)


@dataclass(slots=True)
class Map:
    place: Place
    values: dict[str, Node] = field(default_factory=dict)
    key_places: dict[str, Place] = field(default_factory=dict)


Node = Text | List | Map


def described(node: Node) -> str:
    if isinstance(node, Text):
        return "text" if node.text.strip() else "empty"
    return "a list" if isinstance(node, List) else "a mapping"


def is_blank(node: Node) -> bool:
    return isinstance(node, Text) and node.text in ("", "~", "null")


def too_deep(place: Place) -> TaskError:
    return TaskError(f"values are nested deeper than the limit of {limits.YAML_DEPTH}", "Nest them less.", place)


def to_plain(node: Node) -> object:
    if isinstance(node, Text):
        return node.text
    if isinstance(node, List):
        return [to_plain(item) for item in node.items]
    return {key: to_plain(value) for key, value in node.values.items()}


def from_plain(data: object, place: Place, depth: int = 0) -> Node:
    """Convert plain data to nodes. Data with a `place` attribute keeps that location."""
    place = getattr(data, "place", place)
    if depth > limits.YAML_DEPTH:
        raise too_deep(place)
    if isinstance(data, Mapping):
        values = {str(key): from_plain(value, place, depth + 1) for key, value in data.items()}
        return Map(place, values, dict.fromkeys(values, place))
    if isinstance(data, list | tuple):
        return List(place, [from_plain(item, place, depth + 1) for item in data])
    if isinstance(data, bool):
        return Text(place, str(data).lower())
    return Text(place, "" if data is None else str(data))
