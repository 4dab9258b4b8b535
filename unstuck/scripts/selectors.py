"""Reads a Playwright selector for the words in it, which are what recovery goes by."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from itertools import takewhile

_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_PART = re.compile(rf"(?:>>)?((?:{_QUOTED}|(?!>>).)*)", re.DOTALL)
_STRING = re.compile(rf"({_QUOTED})([is]?)", re.DOTALL)
_CSS_WORDS = re.compile(rf":(?:has-text|text|text-is)\(\s*(?:{_QUOTED})\s*\)")
_BRACKETED = rf"\[(?:{_QUOTED}|[^\]\"'])*\]|\((?:{_QUOTED}|\((?:{_QUOTED}|[^()\"'])*\)|[^()\"'])*\)"
_COMPOUND = re.compile(rf"(?:{_BRACKETED}|\\.|[^\s>+~,])+|[>+~,]")
_PLAIN_PATTERN = re.compile(r"/\^?([\w ]+)\$?/i?(?:\]|$)")
_BY_WORDS = re.compile(r"(internal:)?(text|label|attr)=")
_NARROWING = re.compile(r"nth=|visible=|internal:(has|and|or=|describe|control)")


@dataclass(frozen=True, slots=True)
class SelectorParts:
    words: str = ""
    role: str = ""
    # The last part, where that is CSS, XPath or a test id.
    selector: str = ""
    # The words of the row or section around it, and the selector of all that lies before it.
    within: str = ""
    scope: str = ""
    # The texts that Playwright looks for as a part of a longer one.
    parts: tuple[str, ...] = ()
    # From 0, or -1 for the last.
    nth: int | None = None


def read_selector(selector: str) -> SelectorParts:
    parts = [
        piece
        for each in _PART.findall(selector)
        if each.strip()
        for piece in _chained(each.strip().removeprefix("css="))
    ]
    last = max((index for index, each in enumerate(parts) if not _NARROWING.match(each)), default=0)
    before, own = parts[:last], parts[last:] or [""]
    worded = [found for each in parts if (found := _words(each))]
    role = re.match(r"(?:internal:)?role=(\w+)", own[0])
    words = next((found[0] for each in own if (found := _words(each))), "")
    nth = next((int(each[4:]) for each in own if re.fullmatch(r"nth=-?[0-9]{1,9}", each)), None)
    if any(each.startswith("internal:or=") for each in parts):
        # A button or a link of one name is still known by that name.
        first = " >> ".join(takewhile(lambda each: not each.startswith("internal:or="), parts))
        ways = [
            read_selector(first),
            *(read_selector(_unquoted(each[12:])) for each in parts if each.startswith("internal:or=")),
        ]
        agree = len({(each.words, each.scope) for each in ways}) == 1 and ways[0].words and first.endswith(own[0])
        return (
            replace(ways[0], role="", nth=nth)
            if agree
            else SelectorParts(selector=selector, scope=" >> ".join(before), nth=nth)
        )
    # What else CSS says of the element, as in `#refund-12:has-text("Refund")`, must hold for a substitute too.
    rest = [_CSS_WORDS.sub("", own[0], count=1) or "*"] if _is_worded_css(own[0]) else []
    return SelectorParts(
        words,
        role[1] if role else "",
        "" if role or _BY_WORDS.match(own[0]) else re.sub(r"^internal:testid=|(?<=\")s(?=\]$)", "", own[0]),
        next((found[0] for each in reversed(before) if (found := _words(each))), ""),
        " >> ".join(before + [each for each in rest if not re.fullmatch(r"[a-z*]+", each)]),
        tuple(text for text, is_part in worded if is_part),
        nth,
    )


def _is_worded_css(part: str) -> bool:
    return not re.match(r"[\w:-]+=|//", part) and bool(_CSS_WORDS.search(part))


def _chained(part: str) -> list[str]:
    """CSS that has words in it is read as the chain that it stands for, so that its ancestors are a scope."""
    compounds = _COMPOUND.findall(part) if _is_worded_css(part) else []
    # With siblings or alternatives it is no chain.
    return [each for each in compounds if each != ">"] if compounds and not {"+", "~", ","} & set(compounds) else [part]


def _words(part: str) -> tuple[str, bool] | None:
    """The text that the part looks for, and whether a longer one would match too."""
    if part.startswith("internal:has="):
        inner = read_selector(_unquoted(part.removeprefix("internal:has=")))
        return (inner.words, inner.words in inner.parts) if inner.words else None
    lead = re.match(r"internal:(?:text|label|has-text)=|internal:attr=\[\w+=|(?:internal:)?role=.*?\[name=|text=", part)
    # Words inside `:has()` or `:not()`, or beside a combinator, are not the element's own.
    is_one = len(_COMPOUND.findall(part)) == 1
    lead = lead or (re.match(r"(?!internal:)[^(]*?:(?:has-text|text|text-is)\(", part) if is_one else None)
    if not lead:
        return None
    if plain := _PLAIN_PATTERN.match(part, lead.end()):
        return plain[1], False
    if found := _STRING.match(part, lead.end()):
        is_part = found[2] == "i" or lead[0].endswith(("has-text(", ":text("))
        return (text, is_part) if (text := _unquoted(found[1]).strip()) else None
    rest = part[lead.end() :].strip()
    return (rest, True) if lead[0] == "text=" and rest and not rest.startswith("/") else None


def _unquoted(text: str) -> str:
    def plain(escape: re.Match[str]) -> str:
        return chr(int(escape[1], 16)) if escape[1] else " " if escape[2] in "nrt" else escape[2]

    joined = re.sub(r"\\(?:u([0-9a-fA-F]{4})|(.))", plain, text[1:-1], flags=re.DOTALL)
    return joined.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
