"""The one vocabulary of risky words, read from `risk.toml`."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any

from unstuck.core.language.additions import ADDED
from unstuck.core.language.words import tokens

# The verb of a label comes first, or after "Yes," or "and".
_VERB_POSITION = r"(?:^|(?<=^yes )|(?<=\band ))"
_DETERMINER = "(?:my |the |this |your |all )?"


def kinds() -> frozenset[str]:
    """The kinds of risk, such as "destructive" and "paying"."""
    return frozenset(_data())


def is_risky(text: str, *risks: str) -> bool:
    """Whether the text names an action with any of these kinds of risk."""
    words = " ".join(tokens(text))
    return any(pattern(kind).search(words) for kind in risks)


def verbs(kind: str) -> list[str]:
    """Every verb that can carry this risk, including those that need a certain position or object."""
    return [verb for name in ("words", "leading", "declining") for verb in phrases(kind, name)]


def phrases(kind: str, name: str) -> list[str]:
    """One of a kind's word lists, in lower case and without accents."""
    entries = re.split(r"[,\n]", _data()[kind].get(name, "")) + (ADDED[kind] if name == "words" else [])
    return [" ".join(tokens(entry)) for entry in entries if entry.strip()]


@cache
def pattern(kind: str) -> re.Pattern[str]:
    """Matches this risk in text that `tokens` has normalized."""
    entry = _data()[kind]
    options = [*phrases(kind, "words"), *entry.get("patterns", ())]
    if leading := phrases(kind, "leading"):
        unless = rf"(?!{_any_of(entry['harmless'])}\b)" if "harmless" in entry else ""
        options.append(f"{_VERB_POSITION}{unless}{_any_of(leading)}")
    if declining := phrases(kind, "declining"):
        options.append(f"{_any_of(declining)} {_DETERMINER}{_any_of(phrases(kind, 'objects'))}s?")
    options += [pattern(other).pattern for other in entry.get("includes", ())]
    return re.compile(rf"\b{_any_of(options)}\b")


def _any_of(options: Iterable[str]) -> str:
    return f"(?:{'|'.join(options)})"


@cache
def _data() -> dict[str, dict[str, Any]]:
    return tomllib.loads(files("unstuck.core.language").joinpath("risk.toml").read_text("utf-8"))
