"""Keeps a model to the records that an instruction names by number or by name."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from unstuck.core.element import Element
from unstuck.core.language.instruction import Instruction, Mention, mentions_in
from unstuck.core.language.records import RecordId, Sameness, compare_records
from unstuck.core.language.words import holds_whole, unnumbered


class Row(NamedTuple):
    """A row's identifying text, and its full text."""

    key: str
    words: str


# The row of each control that has one, by the control's ref.
Rows = Mapping[int, Row]


def another_record(step: Instruction, element: Element, heading: str, records: Rows, entered: Sequence[str]) -> str:
    """The record that the element belongs to, if the step names another. Otherwise an empty string."""
    mentions = [each for each in step.mentions if not holds_whole(" | ".join(entered), each.words)]
    named = _record_mentions(mentions, element)
    missing = [each for each in named if not _shows(f"{_row_text(element, records)} | {heading}", each)]
    if element.record:
        named += _row_keys_in(step, records, mentions)
        if _in_wrong_row(step, element, records, named, missing):
            return element.record
    shown = mentions_in(f" {element.name} | {'' if element.record else heading}")
    others = (each for each in shown if not holds_whole(step.asked, each.words))
    return next((one.words for one in others if any(_is_same_kind(one, each) for each in missing)), "")


def is_ruled_out(step: Instruction, element: Element, heading: str, records: Rows) -> bool:
    """Whether the element's record is an exception, as in "all orders except 1041"."""
    text = _row_text(element, records) or heading
    excepted = (each for each in mentions_in(step.ruled_out) if not holds_whole(step.asked, each.words))
    return holds_whole(step.ruled_out, element.record) or any(_shows(text, each) for each in excepted)


def _row_text(element: Element, records: Rows) -> str:
    return records[element.ref].words if element.ref in records else element.record


def _record_mentions(mentions: list[Mention], element: Element) -> list[Mention]:
    """The mentions that may name a record: not the control's own label, and values only if there is nothing else."""
    selects_row = holds_whole(element.name, element.record) and element.is_toggle
    named = [each for each in mentions if selects_row or not holds_whole(element.name, each.words)]
    return [each for each in named if not each.is_value] or named


def _row_keys_in(step: Instruction, records: Rows, mentions: list[Mention]) -> list[Mention]:
    """The rows that the step names in words that `mentions_in` does not find, such as lower-case names."""
    keys = {each.key for each in records.values() if holds_whole(step.asked, each.key)}
    return [Mention(key, "", False) for key in keys if not any(holds_whole(each.words, key) for each in mentions)]


def _in_wrong_row(
    step: Instruction, element: Element, records: Rows, named: list[Mention], missing: list[Mention]
) -> bool:
    on_page = [each for each in named if any(_shows(row.words, each) for row in records.values())]
    if on_page:
        in_this_row = [_shows(_row_text(element, records), each) for each in on_page]
        return not (any(in_this_row) if step.is_many else all(in_this_row))
    # The named record is not on this page, so any row of the same kind is the wrong one.
    return missing == named and any(_could_name_row(each, element.record, records) for each in missing)


def _shows(text: str, mention: Mention) -> bool:
    return compare_records(RecordId(key=mention.words), RecordId(row=text)) is Sameness.SAME


def _could_name_row(named: Mention, key: str, records: Rows) -> bool:
    if named.number:
        return not named.is_value and any(map(str.isdigit, key))
    return not named.is_value or any(
        holds_whole(row.words, word) for row in records.values() for word in named.words.split()
    )


def _is_same_kind(shown: Mention, named: Mention) -> bool:
    """Whether the page and the step name records of one kind, such as two order numbers."""
    if named.is_value or bool(shown.number) != bool(named.number):
        return False
    if not named.number:
        return shown.label in ("of", "for") or bool(set(shown.words.split()) & set(named.words.split()))
    is_coded = not named.words.isdigit() and unnumbered(shown.words) == unnumbered(named.words)
    return is_coded or shown.label == named.label or len(shown.number) == len(named.number) > 2
