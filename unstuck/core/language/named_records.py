"""Where an instruction names its record, by number or by name, no other will do."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from unstuck.core.element import Element
from unstuck.core.language.instruction import Instruction, Mention, mentions_in
from unstuck.core.language.words import holds_whole, unnumbered


class Row(NamedTuple):
    key: str
    words: str


# The row of each control that has one, by the control's ref.
Rows = Mapping[int, Row]


def another_record(step: Instruction, element: Element, heading: str, records: Rows, entered: Sequence[str]) -> str:
    """The record that the element belongs to, if the step names another."""
    mentions = [each for each in step.mentions if not holds_whole(" | ".join(entered), each.words)]
    is_choice = holds_whole(element.name, element.record) and element.is_toggle
    named = [each for each in mentions if is_choice or not holds_whole(element.name, each.words)]
    named = [each for each in named if not each.is_value] or named
    row = records[element.ref].words if element.ref in records else element.record
    missing = [each for each in named if not _shows(f"{row} | {heading}", each)]
    if element.record:
        keys = {each.key for each in records.values() if holds_whole(step.asked, each.key)}
        named += [Mention(each, "", False) for each in keys if not any(holds_whole(m.words, each) for m in mentions)]
        held = [_shows(row, each) for each in named if any(_shows(other.words, each) for other in records.values())]
        if held and not (any(held) if step.is_many else all(held)):
            return element.record
        # The record is not on this page, and this row is of its kind.
        if not held and missing == named and any(_could_be(element.record, records, each) for each in missing):
            return element.record
    shown = mentions_in(f" {element.name} | {'' if element.record else heading}")
    rivals = (each for each in shown if not holds_whole(step.asked, each.words))
    return next((one.words for one in rivals if any(_is_rival(one, each) for each in missing)), "")


def is_ruled_out(step: Instruction, element: Element, heading: str, records: Rows) -> bool:
    row = records[element.ref].words if element.ref in records else element.record
    excepted = (each for each in mentions_in(step.ruled_out) if not holds_whole(step.asked, each.words))
    return holds_whole(step.ruled_out, element.record) or any(_shows(row or heading, each) for each in excepted)


def _shows(text: str, mention: Mention) -> bool:
    """Order 1041 may be shown as ORD-1041."""
    coded = mention.words.isdigit() and re.search(rf"\b[A-Z]+-?0*{mention.words}\b(?![-.,]\d)", text)
    return holds_whole(text, mention.words) or bool(coded)


def _could_be(key: str, records: Rows, named: Mention) -> bool:
    if named.number:
        return not named.is_value and any(map(str.isdigit, key))
    return not named.is_value or any(
        holds_whole(row.words, word) for row in records.values() for word in named.words.split()
    )


def _is_rival(shown: Mention, named: Mention) -> bool:
    """Whether the page's words are of the same kind as the step's."""
    if named.is_value or bool(shown.number) != bool(named.number):
        return False
    if not named.number:
        return shown.label in ("of", "for") or bool(set(shown.words.split()) & set(named.words.split()))
    is_coded = not named.words.isdigit() and unnumbered(shown.words) == unnumbered(named.words)
    return is_coded or shown.label == named.label or len(shown.number) == len(named.number) > 2
