"""Edits to the literal locators of a Playwright script."""

from __future__ import annotations

import ast
import io
import itertools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from unstuck.heals.tasks import Edit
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
_LAST_WORDS = re.compile(r"""(.*:(?:has-text|text|text-is)\()(?:"[^"]*"|'[^']*')\)""")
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

    edits = set[Edit]()
    for heal in (each for each in heals if each.get("new_target")):
        new, role = heal["new_target"], heal["role"]
        name = json.dumps((new if isinstance(new, str) else new["text"]).replace("$${", "${"), ensure_ascii=False)
        alike = list(_calls_naming(tree, heal["target"]))
        # It may have been made elsewhere, as in a page object.
        here = [each for each in alike if each[0].lineno <= heal["line"] <= (each[0].end_lineno or 0) + 1] or alike
        if len(here) != 1 or "${row}" in name:
            continue
        call, literal = here[0]
        assert isinstance(call.func, ast.Attribute)
        has_role = role in ROLES and role not in ("file", "clickable", "text", "pixels")
        # CSS with words keeps all else that it says, as that may name a record.
        worded = _LAST_WORDS.fullmatch(str(literal.value))
        if worded or call.func.attr in _BY_SELECTOR:
            selector = f"{worded[1]}{name})" if worded else f"role={role}[name={name}]" if has_role else f"text={name}"
            edits.add(
                (
                    offset(literal.lineno, literal.col_offset),
                    offset(literal.end_lineno, literal.end_col_offset),
                    repr(selector),
                )
            )
        else:
            by_words = "get_by_label" if role == "file" else "get_by_text"
            locator = (
                f'get_by_role("{role}", name={name}, exact=True)' if has_role else f"{by_words}({name}, exact=True)"
            )
            start = offset(call.func.end_lineno, call.func.end_col_offset) - len(call.func.attr)
            edits.add((start, offset(call.end_lineno, call.end_col_offset), locator))
    return edits


def _calls_naming(tree: ast.AST, source: str) -> Iterator[tuple[ast.Call, ast.Constant]]:
    """Those whose one literal is the whole of what they look for."""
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
            if source in spellings or (_LAST_WORDS.fullmatch(source) and value.endswith(source)):
                yield call, literal
