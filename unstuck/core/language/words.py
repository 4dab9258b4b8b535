"""Normalizes and tokenizes UI text."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

_STRAIGHT = str.maketrans(
    "‘’‚‛`´“”„‟‐‑‒–—−", "''''''\"\"\"\"------", "\u00ad\u200b\u200c\u200d\u2060\ufeff\ufe0e\ufe0f"
)
_UNACCENTED = str.maketrans({"ø": "o", "æ": "ae", "œ": "oe", "ł": "l", "đ": "d"})
# Icons that Unicode files under punctuation or mathematics. They are icons only at either end of a label.
_EDGE_ICONS = re.compile(
    r"^(?:[«»‹›•·⋮⋯×\s]|[+<>]+(?=\s*[^\W\d])|-+>|<-+)+|(?:[«»‹›•·⋮⋯×:*\s]|\.{2,}|(?<=\s)[+<>]+|-*>+)+$"
)
_TOKEN = re.compile(r"\d+(?:[.,:]\d+)*|[^\W\d_]+")
# A letter of Thai, Japanese or Chinese, which put no spaces between words.
UNSPACED = "[\u0e00-\u0e7f\u3040-\u9fff]"
_EMAIL = re.compile(r"\be[- ]mail")


@lru_cache(maxsize=32768)
def normal(text: str) -> str:
    """The text without case, odd spacing, a trailing `:`, `*` or ellipsis, or icons, unless it is only those."""
    if text.isascii():
        plain = bare = " ".join(text.lower().split())
    else:
        text = text.translate(_STRAIGHT)
        plain = _fold(text)
        # Remove icons first, because NFKC would turn some of them into letters.
        bare = _fold("".join(" " if _is_icon(char) else char for char in text))
    while not (bare[:1].isalnum() and bare[-1:].isalnum()) and (trimmed := _EDGE_ICONS.sub("", bare)) != bare:
        bare = trimmed
    return bare or plain


@lru_cache(maxsize=32768)
def tokens(text: str) -> tuple[str, ...]:
    """The words and numbers, with accents folded."""
    plain = normal(text)
    if not plain.isascii():
        # Only Latin, Greek and Cyrillic accents: in other scripts a mark makes another letter.
        split = unicodedata.normalize("NFD", plain.translate(_UNACCENTED))
        plain = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", split))
    return tuple(_TOKEN.findall(_EMAIL.sub("email", re.sub(r"'(?=(?:s|t|m|re|ve|ll|d)\b)", "", plain))))


def is_a_sentence(text: str) -> bool:
    return len(re.findall(rf"{UNSPACED}{{2}}|[^\W\d]{{2,}}", text)) > 2


def count_whole(words: str, text: str) -> int:
    """Whole-word matches: "Paid 40" is not in "Paid 400" or "Paid 40.50", though it is in "Paid 40.00"."""
    pattern = r"\s+".join(map(re.escape, words.split()))
    return len(re.findall(rf"(?<!\w)(?<!\w[-.,]){pattern}(?:[.,]00)?(?!\w|[-.,]\w)", text, re.IGNORECASE))


def holds_whole(text: str, words: str) -> bool:
    """Whether `text` contains `words` as whole words."""
    return bool(words.strip() and count_whole(words, text))


def unnumbered(text: str) -> str:
    """The text with each number replaced by 0, to compare texts apart from their numbers."""
    return re.sub(r"\d+", "0", text)


def _fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).split())


def _is_icon(char: str) -> bool:
    return char > "\x7f" and (
        unicodedata.category(char) in ("So", "Co")
        or "\u2190" <= char <= "\u21ff"
        or "\u25a0" <= char <= "\u27ff"
        or "\u2900" <= char <= "\u297f"
        or "\U0001f3fb" <= char <= "\U0001f3ff"
        or char == "\u2139"
    )
