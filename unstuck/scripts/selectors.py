"""Parses a Playwright selector for its text, role and scope, which recovery uses to find a substitute."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import takewhile

_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_PART = re.compile(rf"(?:>>)?((?:{_QUOTED}|(?!>>).)*)", re.DOTALL)
_STRING = re.compile(rf"({_QUOTED})([is]?)", re.DOTALL)
_CSS_WORDS = re.compile(rf":(?:has-text|text|text-is)\(\s*(?:{_QUOTED})\s*\)")
_BRACKETED = rf"\[(?:{_QUOTED}|[^\]\"'])*\]|\((?:{_QUOTED}|\((?:{_QUOTED}|[^()\"'])*\)|[^()\"'])*\)"
_COMPOUND = re.compile(rf"(?:{_BRACKETED}|\\.|[^\s>+~,])+|[>+~,]")
_PLAIN_PATTERN = re.compile(r"/\^?([\w ]+)\$?/i?(?:\]|$)")
_BY_WORDS = re.compile(r"(internal:)?(text|label|attr)=")
_OR = "internal:or="
_NARROWING = re.compile(r"nth=|visible=|internal:(has|and|or=|describe|control)")


@dataclass(frozen=True, slots=True)
class SelectorParts:
    words: str = ""
    role: str = ""
    # The last part, where that is CSS, XPath or a test id.
    selector: str = ""
    # The text of the enclosing row or section, and the selector of the parent scope.
    within: str = ""
    scope: str = ""
    # The texts that Playwright matches as substrings.
    parts: tuple[str, ...] = ()
    # From 0, or -1 for the last.
    nth: int | None = None


@lru_cache(maxsize=256)
def read_selector(selector: str) -> SelectorParts:
    parts = _split(selector)
    last = max((index for index, each in enumerate(parts) if not _NARROWING.match(each)), default=0)
    # `own` is the part that names the element, and then its filters.
    before, own = parts[:last], parts[last:] or [""]
    nth = next((int(each[4:]) for each in own if re.fullmatch(r"nth=-?[0-9]{1,9}", each)), None)
    if any(each.startswith(_OR) for each in parts):
        if shared := _shared_by_alternatives(parts, own[0]):
            return replace(shared, role="", nth=nth)
        return SelectorParts(selector=selector, scope=" >> ".join(before), nth=nth)
    role = re.match(r"(?:internal:)?role=(\w+)", own[0])
    return SelectorParts(
        words=_first_words(own),
        role=role[1] if role else "",
        selector="" if role or _BY_WORDS.match(own[0]) else re.sub(r"^internal:testid=|(?<=\")s(?=\]$)", "", own[0]),
        within=_first_words(reversed(before)),
        scope=" >> ".join(before + _css_constraint(own[0])),
        parts=_substrings(parts),
        nth=nth,
    )


def _split(selector: str) -> list[str]:
    parts = (each.strip() for each in _PART.findall(selector))
    return [piece for each in parts if each for piece in _chained(each.removeprefix("css="))]


def _shared_by_alternatives(parts: list[str], own: str) -> SelectorParts | None:
    """For `or_()`: the first alternative, if all have the same text and scope, as with "a button or a link named X"."""
    first = " >> ".join(takewhile(lambda each: not each.startswith(_OR), parts))
    others = (_unquoted(each.removeprefix(_OR)) for each in parts if each.startswith(_OR))
    alternatives = [read_selector(each) for each in (first, *others)]
    agree = len({(each.words, each.scope) for each in alternatives}) == 1
    return alternatives[0] if agree and alternatives[0].words and first.endswith(own) else None


def _css_constraint(part: str) -> list[str]:
    """The CSS besides the text, such as the id in `#refund-12:has-text("Refund")`. A substitute must match it too."""
    if not _is_worded_css(part):
        return []
    rest = _CSS_WORDS.sub("", part, count=1) or "*"
    return [] if re.fullmatch(r"[a-z*]+", rest) else [rest]


def _first_words(parts: Iterable[str]) -> str:
    return next((found[0] for each in parts if (found := _words(each))), "")


def _substrings(parts: Iterable[str]) -> tuple[str, ...]:
    return tuple(found[0] for each in parts if (found := _words(each)) and found[1])


def _is_worded_css(part: str) -> bool:
    return not re.match(r"[\w:-]+=|//", part) and bool(_CSS_WORDS.search(part))


def _chained(part: str) -> list[str]:
    """Splits CSS that matches text into a chain of parts, so that its ancestors become the scope."""
    compounds = _COMPOUND.findall(part) if _is_worded_css(part) else []
    # A selector with siblings or alternatives is not a chain.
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
