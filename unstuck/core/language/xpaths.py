"""Finds the words by which an XPath names its element."""

from __future__ import annotations

import re

_LITERAL = re.compile(r""""[^"]*"|'[^']*'""")
_TEXT = r"(?:\.|text\(\)|string\(\.?\)|normalize-space\((?:\.|text\(\))?\)|@(?:value|title|alt|placeholder|aria-label))"
_NAMED = rf"\[(?:{_TEXT}=WORDS|(?:contains|starts-with)\({_TEXT},WORDS\))\]"
_FIRST = r"(?:\[1\])?"
# Steps with no predicate, which name no row and no position.
_PLAIN = r"(?://?(?:[a-z-]+::)?(?:[\w*]+|\.\.))*"
_FIELD = r"(?:input|select|textarea|\*)"
_SHAPES = re.compile(
    "|".join(
        (
            rf"{_PLAIN}{_NAMED}(?:/\.\.|/(?:parent|ancestor)::(?:a|button){_FIRST})?",
            rf"{_PLAIN}//?(?:a|button)\[\.?/*\w+{_NAMED}\]",
            rf"{_PLAIN}//?label{_NAMED}{_PLAIN}//?(?:[a-z-]+::)?{_FIELD}{_FIRST}",
            rf"{_PLAIN}//?{_FIELD}\[@id=\(?//label{_NAMED}/@for\)?\]",
            rf"{_PLAIN}\[label{_NAMED}\]//?{_FIELD}{_FIRST}",
        )
    )
)


def words_in_xpath(xpath: str) -> str:
    """The element's own text, or its label's. An XPath that says anything more, such as which row, has none."""
    if len(literals := _LITERAL.findall(xpath)) != 1:
        return ""
    shape = re.sub(r"\s", "", _LITERAL.sub("WORDS", xpath))
    shape = found[1] if (found := re.fullmatch(r"\((.*)\)\[1\]", shape)) else shape
    return literals[0][1:-1].strip().rstrip(":* ") if _SHAPES.fullmatch(shape) else ""
