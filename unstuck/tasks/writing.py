"""Formats a task as readable YAML."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from unstuck.tasks.grammar import VERBS, Kind

_WIDTH = 110
_STEP_LISTS = {
    word
    for name, verb in VERBS.items()
    for word, key in {name: verb.argument, **verb.keys}.items()
    if key.kind in (Kind.STEPS, Kind.BRANCH)
}
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")
_PLAIN = re.compile(r"(?!.*(?::\s|\s#))(?:[\w$/.(]|[\w$/.(].*[^\s:])")
# Strings that other YAML parsers, such as an editor's, would convert to another type.
_CONVERTED = re.compile(r"(?i)true|false|yes|no|on|off|null|[-+.]?[0-9][0-9_:.e+-]*|\.(inf|nan)")


def task_as_yaml(task: Mapping[str, Any], remarks: Sequence[str] = ()) -> str:
    """A step that has a `comment` gets it on the line above."""
    return "".join(f"{line}\n" for line in (*_comment("\n".join(remarks)), *_mapping(task)))


def inline(value: object, *, in_braces: bool = True) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{inline(key)}: {inline(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(inline, value)) + "]"
    if not isinstance(value, str):
        return json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value)
    if _UNPRINTABLE.search(value):
        whole = value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(whole, ensure_ascii=False))
    is_count = re.fullmatch(r"[1-9][0-9]{0,8}|0", value)
    if is_count or (
        _PLAIN.fullmatch(value)
        and not _CONVERTED.fullmatch(value)
        and not (in_braces and re.search(r"[,\[\]{}?:]", value))
    ):
        return value
    return "'" + value.replace("'", "''") + "'" if '"' in value or "\\" in value else f'"{value}"'


def _mapping(mapping: Mapping[str, Any]) -> Iterator[str]:
    for key, value in mapping.items():
        line = f"{inline(key)}: {inline(value, in_braces=False)}"
        if key in _STEP_LISTS and isinstance(value, list) and value:
            yield f"{key}:"
            yield from (f"  {each}" for step in value for each in step_lines(step))
        elif isinstance(value, Mapping) and len(line) > _WIDTH:
            yield f"{inline(key)}:"
            yield from (f"  {each}" for each in _mapping(value))
        elif isinstance(value, list) and len(line) > _WIDTH:
            yield f"{inline(key)}:"
            yield from (f"  - {inline(each, in_braces=False)}" for each in value)
        else:
            yield line


def step_lines(step: Mapping[str, Any]) -> Iterator[str]:
    yield from _comment(getattr(step, "comment", ""))
    verb = next(iter(step))
    if len(step) == 1 and not step[verb] and VERBS[verb].bare:
        yield f"- {verb}"
    else:
        yield from (f"{'  ' if index else '- '}{line}" for index, line in enumerate(_mapping(step)))


def _comment(text: str) -> Iterator[str]:
    return (f"# {_UNPRINTABLE.sub(' ', line)}".rstrip() for line in text.splitlines())
