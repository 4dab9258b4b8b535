"""Rewords YAML parser errors as the typo that usually causes them."""

from __future__ import annotations

import re

import yaml

from unstuck.core.errors import TaskError
from unstuck.core.task import Place
from unstuck.tasks.nodes import too_deep

QUOTE_IT = "Put the whole value in quotes."
CURLY_QUOTES = (
    "curly quotes do not quote a value",
    "Use straight quotes. If the curly ones are part of the text, put straight ones around them.",
)
_QUOTED = re.compile(r"""(?<![^\s\[{,:])(?:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')""")
_COMMENT_IN_BRACES = r"[\[{][^\]}]*\s#\S"
# These typos leave their own line valid, so the parser only fails on a later one.
_NOTICED_LATE = re.compile(rf"{_COMMENT_IN_BRACES}|^\s*//|^[ -]*\w+:\xa0")
# libyaml writes "hexdecimal".
_BAD_ESCAPE = re.compile("escape|hexa?decimal")
_MAX_LINE_LENGTH = 2_000
_LINES_EXAMINED = 20

# Each pattern sees a line whose quoted values are blanked. The first that matches explains the error.
_TYPOS = (
    (r"^\s*```", "this line is a Markdown code fence", "Delete the lines of ``` around the task."),
    (r"^\s*(?://|/\*)", "`//` and `/*` do not start comments", "Delete the line, or start it with `# `."),
    (r"^[ -]*\t", "a tab is used for indentation", "Indent with spaces."),
    (r"^[ -]*\xa0|:\xa0|\xa0:", "a no-break space stands where a plain space belongs", "Type the spaces again."),
    (r"(?:^|[:\[{,-])\s*[“”„‘]", *CURLY_QUOTES),
    (
        r"(?<!\$)[\[{].*\$\{",
        "an unquoted `${…}` is inside { } or [ ]",
        'Put the whole value in quotes, as in {with: "${name}"}.',
    ),
    (_COMMENT_IN_BRACES, "an unquoted `#` starts a comment", 'Put the whole value in quotes, as in {css: "#id"}.'),
    (r":\s+[@`%*&!|>?][^\s+-]|:\s+[*>?-]\s+\S", "the value starts with a sign that YAML reserves", QUOTE_IT),
    (r"^[^\[{#]*:\s+[^\s\[{#][^#]*:(?:\s|$)", "a value holds a colon, or two keys share a line", QUOTE_IT),
    (r":\s+\"\"\s*[^\s,\]}#]", "text follows the closing quote", "Put the whole value in the other kind of quotes."),
    (r":\s+\[[^\]]*\]\s*[^\s,\]}#]", "a value that starts with `[` is read as a list", QUOTE_IT),
    (r"^\s*(?:- )?\w+:[^\s/:][^:]*$", "a space is missing after the colon", "Write `key: value`."),
    (r"^\s*-\w", "a space is missing after the dash", "Write `- click: Save`."),
)


def _blanked(line: str) -> str:
    return _QUOTED.sub('""', line[:_MAX_LINE_LENGTH])


def explain(error: yaml.MarkedYAMLError, lines: list[str], file: str) -> TaskError:
    """Turn a parser error into a TaskError that points at the likely typo."""
    problem, context = error.problem or "", error.context or ""
    last = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 1)
    first = min(error.context_mark.line, last) if error.context_mark else last
    if "nesting depth" in problem:
        return too_deep(Place(file, last + 1))
    if _BAD_ESCAPE.search(problem):
        fix = "Use single quotes, or double each backslash."
        return TaskError("a backslash in double quotes starts an escape", fix, Place(file, last + 1))
    if "quoted scalar" in context:
        return TaskError("a quote is never closed", "Close it.", Place(file, first + 1))
    if (earlier := _earlier_typo_line(lines, first)) is not None:
        first = last = earlier
    unclosed = "flow" in context
    begun_earlier = unclosed or "simple key" in context
    suspects = [*range(first, last)[:_LINES_EXAMINED], last] if begun_earlier else [last]
    if typo := _known_typo(lines, suspects, file):
        return typo
    if unclosed:
        fix = "Close it, put commas between its entries, and quote values that hold any of , : ? [ ] { }."
        where = "" if first == last else f" (reading stopped at line {last + 1})"
        return TaskError(f"the {{ or [ opened here does not close properly{where}", fix, Place(file, first + 1))
    fix = "Line up the keys of a step under its first key, and write each as `key: value`."
    return TaskError(f"this is not valid YAML: {problem}", fix, Place(file, (first if begun_earlier else last) + 1))


def _earlier_typo_line(lines: list[str], first: int) -> int | None:
    above = range(max(first - 2, 0), first)
    return next((number for number in above if _NOTICED_LATE.search(_blanked(lines[number]))), None)


def _known_typo(lines: list[str], suspects: list[int], file: str) -> TaskError | None:
    for number in suspects:
        bare = _blanked(lines[number])
        for pattern, cause, fix in _TYPOS:
            if re.search(pattern, bare):
                return TaskError(cause, fix, Place(file, number + 1))
    return None
