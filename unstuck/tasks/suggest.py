"""Words for the mend of an error message."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches

_LONGEST_SHOWN = 60
_MOST_LISTED = 25


def nearest(word: str, choices: Iterable[str]) -> str | None:
    by_folded = {choice.casefold(): choice for choice in choices}
    found = get_close_matches(word[:_LONGEST_SHOWN].casefold(), by_folded, n=1, cutoff=0.72)
    return by_folded[found[0]] if found else None


def shown(word: str) -> str:
    """A word from the user's file, quoted, short and on one line."""
    short = word if len(word) <= _LONGEST_SHOWN else word[:_LONGEST_SHOWN] + "…"
    return "`" + "".join(char if char.isprintable() else ascii(char)[1:-1] for char in short) + "`"


def listed(choices: Iterable[str]) -> str:
    words = list(choices)
    return ", ".join(map(shown, words[:_MOST_LISTED])) + (", …" if len(words) > _MOST_LISTED else "")


def suggest(word: str, choices: Iterable[str]) -> str:
    words = list(choices)
    near = nearest(word, words)
    return f"Did you mean {shown(near)}?" if near else f"Use one of {listed(words)}."
