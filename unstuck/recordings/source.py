"""Parses a recording's JSON, keeping each object's line number for error messages."""

from __future__ import annotations

import json
from bisect import bisect
from json.decoder import JSONObject  # type: ignore[attr-defined]
from json.scanner import py_make_scanner  # type: ignore[attr-defined]
from typing import Any, TypeVar

from unstuck.core.errors import TaskError
from unstuck.core.task import Place

T = TypeVar("T")
_KINDS = {str: "text", list: "a list", dict: "an object", bool: "true or false"}


class SourceObject(dict[str, Any]):
    """A JSON object of a recording, or a step converted from one, with its source location."""

    place = Place()
    comment = ""

    def take(self, key: str, kind: type[T], default: T | None = None) -> T:
        value = self.get(key)
        if value is None and default is not None:
            return default
        if not isinstance(value, kind):
            raise self.error(f"`{key}` must be {_KINDS[kind]}")
        return value

    def number(self, key: str, default: float | None = None) -> float:
        value = self.get(key, default)
        if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e11:
            raise self.error(f"`{key}` must be a number")
        return round(value, 2) if value % 1 else int(value)

    def entries(self, key: str) -> list[SourceObject]:
        items = self.take(key, list, [])
        if not all(isinstance(each, SourceObject) for each in items):
            raise self.error(f"each of `{key}` must be an object")
        return items

    def error(self, cause: str) -> TaskError:
        return TaskError(cause, "Fix it there, or export the recording again.", self.place)


def parse_recording(text: str, file: str) -> SourceObject:
    line_starts = [index for index, char in enumerate(text) if char == "\n"]

    def placed(position: tuple[str, int], *rest: Any) -> tuple[SourceObject, int]:
        pairs, end = JSONObject(position, *rest)
        entry = SourceObject(pairs)
        entry.place = Place(file, bisect(line_starts, position[1] - 1) + 1)
        return entry, end

    decoder: Any = json.JSONDecoder()
    decoder.parse_object = placed
    decoder.scan_once = py_make_scanner(decoder)
    try:
        root = decoder.decode(text)
    except (ValueError, RecursionError) as error:
        place = Place(file, getattr(error, "lineno", 1))
        raise TaskError(
            f"this is not JSON: {getattr(error, 'msg', 'it is too deep or too large')}",
            "Export the recording again.",
            place,
        ) from None
    if not isinstance(root, SourceObject):
        raise TaskError(
            "this is not a recording",
            "Export one from Chrome's Recorder as JSON, or from Selenium IDE.",
            Place(file, 1),
        )
    return root
