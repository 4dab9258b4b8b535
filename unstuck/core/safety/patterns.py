"""A remembered write: what a verified step sent, without its values, so that it can be recognised for another row."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from unstuck.core.safety.outgoing import Field, Outgoing, names_operation, path_pattern

_MOST_PATTERNS = 8


@dataclass(frozen=True, slots=True)
class Sources:
    """Where the values in a step's request may have come from."""

    # The text of the target's row, the values that the task entered or has in its variables, and the page.
    record: str = ""
    values: tuple[str, ...] = ()
    page_url: str = ""
    heading: str = ""
    # The form's visible fields hold the record's data, and the button sends its own label. Neither is the operation.
    form_fields: frozenset[str] = frozenset()
    label: str = ""
    # The step turns a list's page, so a number is a position, which is new each time.
    turns_page: bool = False

    def of(self, value: str) -> list[str]:
        """The names of the sources that have this value, the most specific first."""
        parts = urlsplit(self.page_url)
        in_url = [
            *map(unquote, f"{parts.path}/{parts.fragment}".split("/")),
            *(each for _, each in parse_qsl(parts.query)),
        ]
        sources = {
            "record": _identifiers(self.record),
            "values": self.values,
            "page": [each for each in (*in_url, *_identifiers(self.heading)) if path_pattern(each) == "*"],
        }
        return [name for name, values in sources.items() if value in values]


@dataclass(frozen=True, slots=True)
class WritePattern:
    method: str
    host: str
    path: list[str]
    # For each place in the request, the source that its value came from.
    slots: dict[str, str]
    # The other places: those that every such write had, and those that any had.
    required: list[str]
    allowed: list[str]
    # Digests of the values that may name the operation, and that never varied.
    constants: dict[str, str]
    # See `shapes.py`.
    reply: dict[str, Any] | None = field(default=None)

    @classmethod
    def of(cls, request: Outgoing, sources: Sources) -> WritePattern:
        slots = {place: found[0] for place, value in _places(request) if (found := _slot_sources(value, sources))}
        path = ["*" if f"/{at}" in slots else path_pattern(each) for at, each in enumerate(request.segments)]
        keys = _keys(request, sources)
        constants = {name: digest for name, digest in _digests(request, sources).items() if name not in slots}
        return cls(request.method, request.host, path, slots, keys, keys, constants)

    def has_address_of(self, request: Outgoing) -> bool:
        if (request.method, request.host, len(request.segments)) != (self.method, self.host, len(self.path)):
            return False
        return all(
            own == path_pattern(theirs) or (own == "*" and f"/{at}" in self.slots)
            for at, (own, theirs) in enumerate(zip(self.path, request.segments, strict=True))
        )

    def matches(self, request: Outgoing, sources: Sources) -> bool:
        """Whether it is this write, for the record and the values that `sources` describe."""
        keys, digests, places = set(_keys(request, sources)), _digests(request, sources), _places(request)
        return (
            self.has_address_of(request)
            and set(self.required) <= keys <= set(self.allowed)
            and all(digests.get(name) == digest for name, digest in self.constants.items())
            and all(_is_filled_from(source, place, places, sources) for place, source in self.slots.items())
        )

    def merged(self, other: WritePattern) -> WritePattern:
        """What two verified writes of one step have in common."""
        in_path = {place: source for place, source in self.slots.items() if place.startswith("/")}
        return replace(
            self,
            slots={**in_path, **_common(self.slots, other.slots)},
            required=sorted(set(self.required) & set(other.required)),
            allowed=sorted({*self.allowed, *other.allowed}),
            constants=_common(self.constants, other.constants),
        )

    def __str__(self) -> str:
        return f"{self.method} /{'/'.join(self.path)}"


def find_pattern(patterns: Sequence[WritePattern], request: Outgoing, sources: Sources) -> WritePattern | None:
    """The pattern that a step's own request belongs to: one that it matches, or else the only one at its address."""
    near = [each for each in patterns if each.has_address_of(request)]
    return next((each for each in near if each.matches(request, sources)), near[0] if len(near) == 1 else None)


def with_pattern(patterns: Sequence[WritePattern], old: WritePattern | None, new: WritePattern) -> list[WritePattern]:
    if old is None:
        return [*patterns, new][-_MOST_PATTERNS:]
    return [new if each is old else each for each in patterns]


def _identifiers(text: str) -> set[str]:
    """PO-12 may be sent as it is, or as 12."""
    numbers = re.findall(r"\d+", text)
    return {text, *re.findall(r"\w[\w.@/-]*\w|\w", text), *numbers, *(each.lstrip("0") for each in numbers)} - {""}


def _places(request: Outgoing) -> list[Field]:
    return [*((f"/{at}", each) for at, each in enumerate(request.segments) if each), *request.fields]


def _slot_sources(value: str, sources: Sources) -> list[str]:
    """A row's text includes its buttons, so the `approve` of /orders/7/approve is not taken for the row's data."""
    is_label = value.casefold() in sources.label.casefold().split() or value == sources.label
    is_position = sources.turns_page and value.isdecimal()
    return [] if is_position or (is_label and path_pattern(value) != "*") else sources.of(value)


def _is_filled_from(source: str, place: str, places: Iterable[Field], sources: Sources) -> bool:
    return any(name == place and source in sources.of(value) for name, value in places)


def _own_fields(request: Outgoing, sources: Sources) -> list[Field]:
    return [(name, value) for name, value in request.fields if name not in sources.form_fields]


def _keys(request: Outgoing, sources: Sources) -> list[str]:
    return sorted({name for name, _ in _own_fields(request, sources)})


def _digests(request: Outgoing, sources: Sources) -> dict[str, str]:
    joined: dict[str, str] = {}
    for name, value in _own_fields(request, sources):
        if names_operation(name, value) and not (sources.turns_page and value.isdecimal()):
            is_label = request.is_document and value == sources.label and value != value.lower()
            joined[name] = joined.get(name, "") + "\n" + ("" if is_label else value)
    return {
        name: hashlib.blake2b(text.encode(errors="replace"), digest_size=4).hexdigest() for name, text in joined.items()
    }


def _common(one: Mapping[str, str], other: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in one.items() if other.get(name) == value}
