"""Builds the "did you mean" hints in error messages."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches

_MAX_SHOWN_LENGTH = 60
_MAX_LISTED = 25


def nearest(word: str, choices: Iterable[str]) -> str | None:
    by_folded = {choice.casefold(): choice for choice in choices}
    found = get_close_matches(word[:_MAX_SHOWN_LENGTH].casefold(), by_folded, n=1, cutoff=0.72)
    return by_folded[found[0]] if found else None


def shown(word: str) -> str:
    """Quote a word from the user's file, truncated and on one line."""
    short = word if len(word) <= _MAX_SHOWN_LENGTH else word[:_MAX_SHOWN_LENGTH] + "…"
    return "`" + "".join(char if char.isprintable() else ascii(char)[1:-1] for char in short) + "`"


def listed(choices: Iterable[str]) -> str:
    words = list(choices)
    return ", ".join(map(shown, words[:_MAX_LISTED])) + (", …" if len(words) > _MAX_LISTED else "")


def suggest(word: str, choices: Iterable[str]) -> str:
    words = list(choices)
    near = nearest(word, words)
    return f"Did you mean {shown(near)}?" if near else f"Use one of {listed(words)}."
