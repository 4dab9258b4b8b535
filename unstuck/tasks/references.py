"""Finds and looks up `${name}` references. Error messages never include a value, which may be a secret."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime

from unstuck.core.errors import TaskError
from unstuck.core.task import Place
from unstuck.tasks.computed import DATE, TOTP, code_of, date_of
from unstuck.tasks.suggest import listed, nearest, shown

_TOKEN = re.compile(r"\$\$\{|\$\{(?:([^{}\n]*)\})?")
_WHOLE = re.compile(r"\$\{([^{}\n]*)\}")


def pieces(text: str, place: Place) -> Iterator[tuple[str, str | None]]:
    """Yield each run of literal text with the reference that follows it, if any."""
    position = 0
    for token in _TOKEN.finditer(text):
        literal, position = text[position : token.start()], token.end()
        if token[0] == "$${":
            yield literal + "${", None
        elif reference := (token[1] or "").strip():
            yield literal, reference
        else:
            raise TaskError(
                "a `${` is not followed by a name and `}`", "Write ${name}, or $${ for a literal ${.", place
            )
    yield text[position:], None


def references(text: str, place: Place) -> list[str]:
    return [reference for _, reference in pieces(text, place) if reference]


def whole_reference(text: str) -> str | None:
    """The reference, if the text is one reference and nothing else."""
    found = _WHOLE.fullmatch(text)
    return found[1].strip() if found else None


def root_of(reference: str, names: Mapping[str, object]) -> str:
    if reference in names:
        return reference
    return DATE if reference.startswith(DATE) else reference.removeprefix(TOTP).partition(".")[0]


def unknown_name(name: str, known: Iterable[str], place: Place) -> TaskError:
    near = nearest(name, known)
    fix = f"Did you mean ${{{near}}}?" if near else f"Add it to `vars` or `secrets`, or pass --var {name}=…"
    return TaskError(f"${{{name}}} is not defined", fix, place)


def look_up(reference: str, names: Mapping[str, object], place: Place) -> object:
    path = root_of(reference, names)
    if path not in names:
        raise unknown_name(path, names, place)
    value = names[path]
    if isinstance(value, datetime) and path == DATE:
        return date_of(reference, value, place)
    if reference == TOTP + path:
        return code_of(path, as_text(value, path, place), place)
    while path != reference:
        rest = reference[len(path) + 1 :]
        if not isinstance(value, Mapping):
            fix = f"Go through it with `for_each: ${{{path}}}`." if is_list(value) else f"Write ${{{path}}}."
            raise TaskError(f"${{{path}}} has no columns, so ${{{reference}}} cannot be read", fix, place)
        # A header may itself hold a dot, so the longest key wins.
        key = rest if rest in value else _match_ignoring_case(rest, value) or rest.partition(".")[0]
        if key not in value:
            columns = [str(column) for column in value]
            near = nearest(rest, columns)
            fix = f"Did you mean ${{{path}.{near}}}?" if near else f"Its columns are {listed(columns)}."
            raise TaskError(f"${{{path}}} has no column {shown(rest)}", fix, place)
        path, value = reference[: len(path) + 1 + len(key)], value[key]
    return value


def _match_ignoring_case(name: str, columns: Iterable[object]) -> str | None:
    found = [each for each in map(str, columns) if len(each) == len(name) and each.lower() == name.lower()]
    return found[0] if len(found) == 1 else None


def is_list(value: object) -> bool:
    return isinstance(value, list | tuple | range)


def as_text(value: object, reference: str, place: Place) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, Mapping):
        if len(value) == 1:
            return as_text(next(iter(value.values())), reference, place)
        fix = f"Name a column, as in ${{{reference}.{next(iter(value), 'column')}}}."
        raise TaskError(f"${{{reference}}} is a row, where one text is needed", fix, place)
    if is_list(value):
        fix = f"Go through it with `for_each: ${{{reference}}}`."
        raise TaskError(f"${{{reference}}} is a list, where one text is needed", fix, place)
    if value is None:
        raise TaskError(f"${{{reference}}} has no value", "Give it text, which may be empty.", place)
    return str(value).lower() if isinstance(value, bool) else str(value)
