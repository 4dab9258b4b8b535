"""Classifies a label or a message by the word lists in `lexicon.toml` and `risk.toml`."""

from __future__ import annotations

import re
import tomllib
from functools import cache, lru_cache
from importlib.resources import files

from unstuck.core.language import risk
from unstuck.core.language.additions import ADDED
from unstuck.core.language.words import tokens

_CROSSES = frozenset("×✕✖✗╳⨯❌🗙–—−_")


@cache
def _lists() -> dict[str, list[str]]:
    return tomllib.loads(files("unstuck.core.language").joinpath("lexicon.toml").read_text("utf-8"))


@cache
def _pattern(kind: str) -> re.Pattern[str]:
    if kind in risk.kinds():
        return risk.pattern(kind)
    return re.compile(rf"\b(?:{'|'.join([*_lists()[kind], *ADDED[kind]])})\b")


def plain(text: str) -> str:
    """The text as lower-case words without accents or punctuation. A close icon becomes "x"."""
    return "x" if text.strip(" \ufe0f") in _CROSSES else " ".join(tokens(text))


@lru_cache(maxsize=2048)
def says(text: str, *kinds: str) -> bool:
    """Whether the text contains words of any of these kinds."""
    words = plain(text)
    return bool(words) and any(_pattern(kind).search(words) for kind in kinds)


def is_just(text: str, *kinds: str) -> bool:
    """Whether the text is one phrase of these kinds and nothing more."""
    words = plain(text)
    return any(_pattern(kind).fullmatch(words) for kind in kinds)


def quote(text: str, *kinds: str) -> str:
    """The first line that contains such words, to show as evidence."""
    return next((line.strip()[:160] for line in text.splitlines() if says(line, *kinds)), "")


def without(text: str, kind: str) -> str:
    """The plain text with the words of this kind removed."""
    return _pattern(kind).sub(" ", plain(text))
