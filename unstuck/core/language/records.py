"""The one test of whether two things belong to the same record, such as an order, an invoice or a user."""

from __future__ import annotations

import re
from dataclasses import dataclass
from enum import Enum

from unstuck.core.element import Element
from unstuck.core.language.vocabulary import listed, stem, vocabulary
from unstuck.core.language.words import holds_whole, normal, tokens, unnumbered

_NUMBER = re.compile(r"\d+")
_ROW_WORD = re.compile(r"\w+(?:[-./@+:,']\w+)*")
_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[0-9a-f]{12,}\b|\d+")


class Sameness(Enum):
    """The result of `compare_records`. Test it with `is`: each caller decides which way UNKNOWN is safe."""

    SAME = "same"
    DIFFERENT = "different"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class RecordId:
    """The evidence of which record something belongs to. Any part may be empty."""

    # The text that identifies a table row, list item or card.
    row: str = ""
    # The page's main heading.
    heading: str = ""
    # A link's URL, a form's action or an element's id.
    address: str = ""
    # A number, code or name that an instruction gives, to be found in the other side's `row`.
    key: str = ""
    # The label of the control in the row. Its verb does not identify the row.
    control: str = ""
    # `row` is an excerpt, so the full row may have more words.
    partial: bool = False

    def __str__(self) -> str:
        return " ".join(filter(None, (self.heading, self.row, self.address, self.key)))


def compare_records(wanted: RecordId, found: RecordId, *, exact: bool = False) -> Sameness:
    """Compares every part that either side has.

    One part that differs makes the records DIFFERENT. They are SAME only if all parts match, which includes two
    things that are both outside any record. Anything else is UNKNOWN.

    Args:
        wanted: The record that the step means.
        found: The record on the page now.
        exact: Report a row whose status or columns changed as UNKNOWN. Use it before repeating a write, since the
            first write may be what changed the row.
    """
    results = {
        _compare_rows(wanted, found, exact),
        _compare_numbered(wanted.heading, found.heading),
        _compare_numbered(wanted.address, found.address),
        _find_key(wanted.key, found),
    }
    return next(each for each in (Sameness.DIFFERENT, Sameness.UNKNOWN, Sameness.SAME) if each in results)


def row_of(element: Element) -> RecordId:
    """The element's row. A row that only repeats the control's label identifies nothing."""
    row = "" if normal(element.record) == normal(element.name) else element.record
    # An element without a tag was built from a step's words, and was never seen in a page.
    return RecordId(row=row, control=element.name, partial=not element.tag)


def in_wanted_row(wanted: Element, candidate: Element) -> bool:
    """Whether the candidate is in the wanted element's row. Always true if that had none."""
    row = row_of(wanted)
    return not row.row or compare_records(row, row_of(candidate)) is Sameness.SAME


def same_row(one: Element, other: Element) -> bool:
    """Whether two elements are in one row, or both in none."""
    return compare_records(RecordId(row=one.record), RecordId(row=other.record)) is Sameness.SAME


def _compare_rows(wanted: RecordId, found: RecordId, exact: bool) -> Sameness:
    if wanted.row == found.row or (wanted.key and not wanted.row):
        return Sameness.SAME
    verbs = {*tokens(wanted.control), *tokens(found.control)} & vocabulary().actions
    ours, theirs = _identifying_words(wanted.row, verbs), _identifying_words(found.row, verbs)
    if not ours or not theirs:
        return Sameness.UNKNOWN
    if not _rows_match(ours, theirs, wanted.partial):
        return Sameness.DIFFERENT
    return Sameness.UNKNOWN if exact else Sameness.SAME


def _rows_match(ours: list[str], theirs: list[str], partial: bool) -> bool:
    # Columns may be reordered, but numbers may not: "1 to 2" is not "2 to 1".
    if sorted(ours) == sorted(theirs) and _NUMBER.findall(" ".join(ours)) == _NUMBER.findall(" ".join(theirs)):
        return True
    # A full row may gain words only if a number identifies it: "Alpha" is not "Alpha copy".
    if not partial and (not any(map(_NUMBER.search, ours)) or listed("qualifiers") & (set(theirs) - set(ours))):
        return False
    return any(theirs[at : at + len(ours)] == ours for at in range(len(theirs)))


def _identifying_words(row: str, verbs: set[str]) -> list[str]:
    """The row's words without the control's verb, and without a status, which changes as work is done."""
    words: list[str] = _ROW_WORD.findall(normal(row))
    # A first word is part of the name, as in "New York" or "Draft report".
    kept = [w for at, w in enumerate(words) if w not in verbs and not (at and stem(w) in listed("statuses"))]
    return kept or words


def _compare_numbered(ours: str, theirs: str) -> Sameness:
    """Texts that differ only in an id name different records. Any other change may be a rewording."""
    if ours == theirs:
        return Sameness.SAME
    same_shape = unnumbered(ours) == unnumbered(theirs) or _ID.sub("0", ours) == _ID.sub("0", theirs)
    return Sameness.DIFFERENT if same_shape else Sameness.UNKNOWN


def _find_key(key: str, found: RecordId) -> Sameness:
    """A missing key is UNKNOWN, since the row may not show that column. Order 1041 may be shown as ORD-1041."""
    with_prefix = key.isdigit() and re.search(rf"\b[A-Z]+-?0*{key}\b(?![-.,]\d)", found.row)
    return Sameness.SAME if not key or with_prefix or holds_whole(found.row, key) else Sameness.UNKNOWN
