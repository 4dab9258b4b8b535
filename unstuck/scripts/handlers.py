"""Reads a script's source to learn whether it is prepared for a call to fail, or looks at the call's result."""

from __future__ import annotations

import ast
import builtins
import functools
import linecache
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from unstuck.core.task import Place

# A call with a timeout this short is a probe: it checks for something that may well be absent.
PROBE_SECONDS = 5.0
# A longer block is a job with a catch-all around it, whose author would rather see it recovered.
_MOST_STATEMENTS = 3
_EXPECTS = re.compile(r"(\w+\.)?(raises|assertRaises\w*)\(")
_SUPPRESSES = re.compile(r"(\w+\.)?suppress\(")
_GIVES_UP = re.compile(r"raise\b|(sys\.|pytest\.|self\.)?(exit|fail)\(")
_MAY_BE_PLAYWRIGHTS = ("Exception", "BaseException", "AssertionError", "TimeoutError")


@dataclass(frozen=True, slots=True)
class Block:
    """Statements whose failure the script catches."""

    file: str
    lines: range
    statements: int
    # The script fails unless they do.
    must_fail: bool = False
    # It raises again, or reads the diagnosis, so the failure still counts.
    passes_on: bool = False


def blocks_around(callers: Sequence[Place]) -> Iterator[tuple[int, Block]]:
    """Each with the number of calls between it and Playwright's, the innermost first."""
    for depth, place in enumerate(callers):
        around = (each for each in _source(place.file).blocks if place.line in each.lines)
        yield from ((depth, each) for each in sorted(around, key=lambda each: len(each.lines)))


def is_handled(callers: Sequence[Place], timeout: float | None) -> bool:
    is_probe = timeout is not None and 0 < timeout <= PROBE_SECONDS
    for depth, block in blocks_around(callers):
        is_direct = block.statements <= _MOST_STATEMENTS and (depth == 0 or _is_thunk(callers[:depth]))
        if block.must_fail or (not block.passes_on and (is_probe or is_direct)):
            return True
    return False


def discards_result(place: Place) -> bool:
    return place.line in _source(place.file).bare_calls


def asserts_from(callers: Sequence[Place], *, of_address: bool = False) -> bool:
    """A plain `assert` may check anything, in ways that the guard does not see. `of_address` counts one on `.url`."""
    for place in callers:
        source = _source(place.file)
        own = source.function_at(place.line)
        lines = (line for line, is_of_address in source.asserts if of_address or not is_of_address)
        if any(line >= place.line and source.function_at(line) == own for line in lines):
            return True
    return False


def _is_thunk(callers: Sequence[Place]) -> bool:
    return len(callers) == 1 and callers[0].line in _source(callers[0].file).lambdas


@dataclass(frozen=True, slots=True)
class _Source:
    blocks: list[Block]
    # The lines of calls that are statements by themselves, and of lambdas.
    bare_calls: set[int]
    lambdas: set[int]
    # The line of each, and whether it is only of an address.
    asserts: list[tuple[int, bool]]
    functions: list[range]

    def function_at(self, line: int) -> range | None:
        return min((each for each in self.functions if line in each), key=len, default=None)


@functools.lru_cache(maxsize=64)
def _source(file: str) -> _Source:
    try:
        nodes = list(ast.walk(ast.parse("".join(linecache.getlines(file)))))
    except (SyntaxError, ValueError):
        nodes = []
    return _Source(
        [block for node in nodes if (block := _block(file, node))],
        {line for node in nodes if _is_bare_navigation(node) for line in _lines([node])},
        {line for node in nodes if isinstance(node, ast.Lambda) for line in _lines([node])},
        [(_lines([node])[-1], _is_of_address(node)) for node in nodes if _is_assertion(node)],
        [_lines([node]) for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)],
    )


def _is_assertion(node: ast.AST) -> bool:
    return isinstance(node, ast.Assert) or (isinstance(node, ast.Attribute) and node.attr.startswith("assert"))


def _is_of_address(node: ast.AST) -> bool:
    parts = ast.walk(node.test) if isinstance(node, ast.Assert) and not isinstance(node.test, ast.BoolOp) else ()
    return any(isinstance(each, ast.Attribute) and each.attr == "url" for each in parts)


def _is_bare_navigation(node: ast.AST) -> bool:
    value = node.value if isinstance(node, ast.Expr) else None
    call = value.value if isinstance(value, ast.Await) else value
    return isinstance(call, ast.Call) and getattr(call.func, "attr", "") == "goto"


def _block(file: str, node: ast.AST) -> Block | None:
    if isinstance(node, ast.Try) and (handlers := [each for each in node.handlers if _may_catch(each.type)]):
        return Block(file, _lines(node.body), _count(node.body), passes_on=all(map(_passes_on, handlers)))
    if isinstance(node, ast.With):
        managers = [ast.unparse(each.context_expr) for each in node.items]
        if (must_fail := any(map(_EXPECTS.match, managers))) or any(map(_SUPPRESSES.match, managers)):
            return Block(file, _lines(node.body), _count(node.body), must_fail)
    return None


def _may_catch(kind: ast.expr | None) -> bool:
    if isinstance(kind, ast.Tuple):
        return any(map(_may_catch, kind.elts))
    return not isinstance(kind, ast.Name) or kind.id in _MAY_BE_PLAYWRIGHTS or not hasattr(builtins, kind.id)


def _passes_on(handler: ast.ExceptHandler) -> bool:
    read = (each for each in ast.walk(handler) if isinstance(each, ast.Attribute))
    wants_diagnosis = any(
        ast.unparse(each.value) == handler.name and each.attr in ("incident", "status") for each in read
    )
    return wants_diagnosis or bool(_GIVES_UP.match(ast.unparse(handler.body[-1])))


def _lines(nodes: Sequence[ast.AST]) -> range:
    return range(getattr(nodes[0], "lineno", 0), getattr(nodes[-1], "end_lineno", 0) + 1)


def _count(body: Sequence[ast.stmt]) -> int:
    return sum(isinstance(node, ast.stmt) for each in body for node in ast.walk(each))
