"""Edits to the literal locators of a Playwright script."""

from __future__ import annotations

import ast
import io
import itertools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from unstuck.tasks.editing import Edit
from unstuck.tasks.grammar import ROLES

_LOCATORS = (
    "locator",
    "get_by_role",
    "get_by_label",
    "get_by_text",
    "get_by_placeholder",
    "get_by_test_id",
    "get_by_title",
    "get_by_alt_text",
)
_TEXT_PSEUDO_CLASS = re.compile(r"""(.*:(?:has-text|text|text-is)\()(?:"[^"]*"|'[^']*')\)""")
_BY_SELECTOR = (
    "click",
    "dblclick",
    "fill",
    "check",
    "uncheck",
    "hover",
    "select_option",
    "type",
    "press",
    "set_checked",
)


def script_edits(text: str, heals: Sequence[Mapping[str, Any]]) -> set[Edit]:
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return set()
    lines = io.StringIO(text, newline="").readlines()
    starts = [0, *itertools.accumulate(map(len, lines))]

    def offset(line: int | None, column: int | None) -> int:
        assert line
        return starts[line - 1] + len(lines[line - 1].encode()[:column].decode())

    def span(node: ast.expr) -> tuple[int, int]:
        return offset(node.lineno, node.col_offset), offset(node.end_lineno, node.end_col_offset)

    edits = set[Edit]()
    for heal in (each for each in heals if each.get("new_target")):
        new, role = heal["new_target"], heal["role"]
        name = json.dumps((new if isinstance(new, str) else new["text"]).replace("$${", "${"), ensure_ascii=False)
        found = _healed_call(tree, heal)
        if not found or "${row}" in name:
            continue
        call, literal = found
        assert isinstance(call.func, ast.Attribute)
        if with_text := _TEXT_PSEUDO_CLASS.fullmatch(str(literal.value)):
            # Replace only the text, because the rest of the selector may identify a row.
            edits.add((*span(literal), repr(f"{with_text[1]}{name})")))
        elif call.func.attr in _BY_SELECTOR:
            edits.add((*span(literal), repr(_selector(role, name))))
        else:
            edits.add((span(call.func)[1] - len(call.func.attr), span(call)[1], _locator_call(role, name)))
    return edits


def _healed_call(tree: ast.AST, heal: Mapping[str, Any]) -> tuple[ast.Call, ast.Constant] | None:
    """The call that a heal refers to, or None if it is missing or ambiguous."""
    matches = list(_calls_naming(tree, heal["target"]))
    on_line = [each for each in matches if each[0].lineno <= heal["line"] <= (each[0].end_lineno or 0) + 1]
    # The locator may have been created on another line, as in a page object.
    candidates = on_line or matches
    return candidates[0] if len(candidates) == 1 else None


def _is_aria_role(role: str) -> bool:
    return role in ROLES and role not in ("file", "clickable", "text", "pixels")


def _selector(role: str, name: str) -> str:
    return f"role={role}[name={name}]" if _is_aria_role(role) else f"text={name}"


def _locator_call(role: str, name: str) -> str:
    if _is_aria_role(role):
        return f'get_by_role("{role}", name={name}, exact=True)'
    method = "get_by_label" if role == "file" else "get_by_text"
    return f"{method}({name}, exact=True)"


def _calls_naming(tree: ast.AST, source: str) -> Iterator[tuple[ast.Call, ast.Constant]]:
    """Yield the calls that locate `source` by a single string literal, with that literal."""
    for call in ast.walk(tree):
        if not (
            isinstance(call, ast.Call)
            and isinstance(call.func, ast.Attribute)
            and call.func.attr in _LOCATORS + _BY_SELECTOR
        ):
            continue
        keywords = {each.arg: each.value for each in call.keywords}
        literal = keywords.get("name") or next(iter(call.args), None)
        is_plain = call.func.attr in _BY_SELECTOR or set(keywords) <= {"name", "exact"}
        if is_plain and isinstance(literal, ast.Constant) and isinstance(value := literal.value, str):
            spellings = (value, value.removeprefix("text=").strip("'\""), f'[data-testid="{value}"]')
            if source in spellings or (_TEXT_PSEUDO_CLASS.fullmatch(source) and value.endswith(source)):
                yield call, literal
