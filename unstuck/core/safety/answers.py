"""The words with which a page has always answered a write. Their absence shows a refusal in any language."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterable
from typing import Any

from unstuck.core.language.words import UNSPACED, tokens

Answer = dict[str, Any]
_MOST_WORDS = 200


def answer_of(lines: Iterable[str], values: Iterable[str]) -> Answer:
    """Keeps short digests of the words, without numbers and the words of the task's own `values`."""
    own = set(_words(values))
    digests = {zlib.crc32(each.encode(errors="replace")) % 2**16 for each in _words(lines) if each not in own}
    return {"always": sorted(digests)[:_MOST_WORDS], "seen": 1, "varies": False}


def _words(texts: Iterable[str]) -> list[str]:
    return re.findall(rf"{UNSPACED}|[^\W\d]+", " ".join(word for text in texts for word in tokens(text)))


def learn(known: Answer | None, new: Answer) -> Answer:
    if not known:
        return new
    always = sorted(set(known["always"]) & set(new["always"]))
    return {"always": always, "seen": 2, "varies": known["varies"] or known["always"] != new["always"]}


def is_unlike(known: Answer | None, new: Answer) -> bool:
    """One answer cannot tell the site's words from the record's, and a few words may be shared by chance."""
    if not known or known["seen"] < 2 or len(known["always"]) < (3 if known["varies"] else 1):
        return False
    return 2 * len(set(known["always"]) & set(new["always"])) <= len(known["always"])
