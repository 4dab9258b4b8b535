"""How much a candidate resembles the wanted element: by its words, and by weighted attributes as in Similo."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator

from unstuck.core.element import Element
from unstuck.core.language.synonyms import likeness
from unstuck.core.language.vetoes import address, label
from unstuck.core.language.vocabulary import listed, stems

_ALIAS_DISCOUNT = 0.92
# At this distance in pixels, position scores 0.
_FAR = 600
_GENERATED = re.compile(r"\d|^:|«")


def word_score(wanted: Element, candidate: Element, page_words: str = "") -> float:
    """The best likeness between the names and aliases of the two."""
    context = f"{page_words} {candidate.section}" if candidate.section else page_words
    ours = label(wanted)
    best = likeness(ours, candidate.name, context=context)
    for alias in candidate.aliases:
        best = max(best, _ALIAS_DISCOUNT * likeness(ours, alias, context=context))
    # A remembered alias counts against the name only: two different fields may share the placeholder "Type here".
    for alias in wanted.aliases:
        best = max(best, _ALIAS_DISCOUNT * likeness(alias, label(candidate)))
    return best


def spelled_out(identifier: str) -> str:
    """The words in an id, key or selector: "#btnSave_draft" gives "Save draft"."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", identifier)
    return " ".join(word for word in words if word.lower() not in listed("markup"))


def same_stable_id(one: Element, other: Element) -> bool:
    """An id with digits may be generated or be a row index, so another element can get it."""
    return bool(one.id) and one.id == other.id and not _GENERATED.search(one.id)


def attribute_score(wanted: Element, candidate: Element, words: float) -> float:
    """The weighted mean, from 0 to 1, over the attributes that the remembered element had."""
    parts = list(_weighted(wanted, candidate, words))
    return sum(weight * value for weight, value in parts) / (sum(weight for weight, _ in parts) or 1)


def address_likeness(wanted: Element, candidate: Element) -> float:
    ours, theirs = address(wanted), address(candidate)
    if not ours or not theirs or ours == theirs:
        return float(bool(ours) and ours == theirs)
    return 0.8 * _overlap(_path_words(ours), _path_words(theirs))


def _weighted(wanted: Element, candidate: Element, words: float) -> Iterator[tuple[float, float]]:
    from rapidfuzz.distance import Indel

    # The label and the behavior outweigh all of the styling and layout together.
    if label(wanted):
        yield 4.0, words
    if address(wanted):
        yield 2.5, address_likeness(wanted, candidate)
    if wanted.key:
        yield 3.0, wanted.key == candidate.key
    if wanted.testid:
        yield 3.0, wanted.testid == candidate.testid
    if wanted.submits:
        yield 1.5, wanted.submits == candidate.submits
    if wanted.section:
        yield 1.5, likeness(wanted.section, candidate.section)
    if wanted.id:
        yield (0.3 if _GENERATED.search(wanted.id) else 1.0), wanted.id == candidate.id
    if wanted.tag:
        yield 1.0, wanted.tag == candidate.tag
    if wanted.type:
        yield 0.5, wanted.type == candidate.type
    if wanted.classes:
        yield 0.5, _overlap(set(wanted.classes), set(candidate.classes))
    if wanted.neighbours:
        yield 0.75, _overlap(set(stems(wanted.neighbours)), set(stems(candidate.neighbours)))
    if wanted.xpath:
        yield 0.5, Indel.normalized_similarity(wanted.xpath.split("/"), candidate.xpath.split("/"))
    if any(wanted.box):
        yield 0.75, max(0.0, 1 - math.dist(wanted.box[:2], candidate.box[:2]) / _FAR)
    yield 0.25, wanted.in_nav == candidate.in_nav


def _path_words(place: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]+", place.lower().partition("/")[2])) or {place}


def _overlap(ours: set[str], theirs: set[str]) -> float:
    return 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)
