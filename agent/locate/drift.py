"""Notices a selector that still matches, but matches another element than it used to."""

from __future__ import annotations

import re
from dataclasses import asdict
from urllib.parse import urlsplit

from unstuck.agent.locate.recall import recall, without_numbered_address
from unstuck.agent.progress import Progress
from unstuck.agent.trouble import Trouble
from unstuck.agent.world import World
from unstuck.core.element import Element
from unstuck.core.language.records import RecordId, Sameness, compare_records
from unstuck.core.language.words import holds_whole
from unstuck.core.task import Target
from unstuck.core.trace import Symptom

# Such an id counts the widgets drawn so far, and says nothing of a record.
_FRAMEWORK_ID = re.compile(r"ember\d|ext-|mui-|mat-|cdk-|yui_|gwt-uid|headlessui-|radix-|react-|rc[_-]|ui-id-|el-id-")
_NUMBERED = re.compile(r"""[#="']([\w/.?=&-]*\d[\w/.-]*)""")


def numbered_otherwise(progress: Progress, target: Target, found: Element) -> Trouble | None:
    """A recording of `#delete-1` does not mean the `#delete-2` of the one row that is left."""
    names_row = target.within or target.nth or progress.step.positional or progress.goal.in_loop
    # Words that name the row are better evidence than its number.
    if not (target.recorded and found.record) or names_row or holds_whole(target.text or "", found.record):
        return None
    if not (old := _other_number(target, found)):
        return None
    seen = f'{target} was recorded as {old}, and now matches only {found} in "{found.record}"'
    return Trouble(Symptom.AMBIGUOUS, seen, elements=(found,))


def _other_number(target: Target, found: Element) -> str:
    recorded = [part for each in target.recorded for part in _NUMBERED.findall(each)]
    ids = (found.id, found.testid, found.key, urlsplit(found.href).path)
    own = {each for each in ids if each and not _FRAMEWORK_ID.match(each)}
    if own.intersection(recorded):
        return ""
    pairs = ((old, compare_records(RecordId(address=old), RecordId(address=each))) for old in recorded for each in own)
    return next((old for old, sameness in pairs if sameness is Sameness.DIFFERENT), "")


def drifted(world: World, progress: Progress, target: Target, found: Element) -> Trouble | None:
    if not _can_drift(progress, target, found):
        return None
    remembered = recall(world.memory, progress, this_page_only=True)
    if not remembered or _identity(found) in map(_identity, remembered):
        return None
    from unstuck.agent.locate.relocate import is_same

    def comparable(element: Element) -> Element:
        """What was remembered may have had a secret masked."""
        return without_numbered_address(Element.from_json(world.redactor.clean(asdict(element))), progress)

    if any(is_same(comparable(old), comparable(found)) for old in remembered):
        return None
    seen = f"{target.selector or target} now matches {_in_row(found)}; it used to match {_in_row(remembered[0])}"
    return Trouble(Symptom.DRIFTED, seen, elements=(found,))


def _can_drift(progress: Progress, target: Target, found: Element) -> bool:
    if target.nth or progress.step.positional or progress.traits.finds_text:
        return False
    # A script's locator, and a recorded selector that chose among elements of one name, can drift like any selector.
    return bool(
        target.locator.may_drift(found) if target.locator else target.selector or (target.recorded and found.record)
    )


def _identity(element: Element) -> tuple[str, ...]:
    return element.name, element.role, element.record, element.section, element.href


def _in_row(element: Element) -> str:
    return f'{element} in "{element.record}"' if element.record else str(element)
