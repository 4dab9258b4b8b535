"""Escapes variable values for CSS, XPath, regular expressions and URLs."""

from __future__ import annotations

import re
from collections.abc import Iterable
from urllib.parse import quote

# Literal text from the task, then the value that follows it.
Parts = Iterable[tuple[str, str | None]]

_STARTS_CSS_NAME = re.compile(r"(?:[#.]|=\s*)-?\Z")
_CSS_QUOTING = re.compile(r"""\\.|["']""", re.DOTALL)


def join_text(parts: Parts) -> str:
    return "".join(literal + (value or "") for literal, value in parts)


def join_regex(parts: Parts) -> str:
    return "".join(literal + re.escape(value or "") for literal, value in parts)


def join_url(parts: Parts) -> str:
    url = ""
    for literal, value in parts:
        url += literal
        if value:
            url += quote(value, safe="", errors="replace") if "?" in url or "#" in url else value
    return url


def join_css(parts: Parts) -> str:
    css, open_quote = "", ""
    for literal, value in parts:
        css += literal
        for mark in _CSS_QUOTING.findall(literal):
            if mark == open_quote:
                open_quote = ""
            elif not open_quote and len(mark) == 1:
                open_quote = mark
        if value:
            css += _css_string(value) if open_quote else _css_name(value, bool(_STARTS_CSS_NAME.search(css)))
    return css


def _css_code(char: str) -> str:
    return f"\\{ord(char):x} "


def _css_string(value: str) -> str:
    return "".join(_css_code(char) if char < " " else f"\\{char}" if char in "\\\"'" else char for char in value)


def _css_name(value: str, at_start: bool) -> str:
    escaped = []
    for index, char in enumerate(value):
        # A name cannot begin with a digit, but the 3 of `:nth-child(3)` must stay one.
        leading = at_start and (index == 0 or (index == 1 and value[0] == "-"))
        if char < " " or char == "\x7f" or (leading and char in "0123456789"):
            escaped.append(_css_code(char))
        elif char.isalnum() or not char.isascii() or (char in "-_" and value != "-"):
            escaped.append(char)
        else:
            escaped.append(f"\\{char}")
    return "".join(escaped)


def join_xpath(parts: Parts) -> str:
    xpath, open_quote, string = "", "", ""
    for literal, value in parts:
        for char in literal:
            if char == open_quote:
                xpath, open_quote, string = xpath + _xpath_string(string, open_quote), "", ""
            elif open_quote:
                string += char
            elif char in "\"'":
                open_quote = char
            else:
                xpath += char
        if value is None:
            continue
        if open_quote:
            string += value
        elif value.isascii() and value.isdigit() and not xpath.rstrip().endswith(("=", ",")):
            # A position. In a comparison, a bare 007 would also match 7.
            xpath += value
        else:
            xpath += _xpath_string(value, "'")
    return xpath + open_quote + string


def _xpath_string(text: str, preferred: str) -> str:
    """XPath 1.0 has no escapes: text with both kinds of quote has to be concatenated."""
    for mark in (preferred, "'", '"'):
        if mark not in text:
            return mark + text + mark
    return "concat('" + text.replace("'", "', \"'\", '") + "')"
