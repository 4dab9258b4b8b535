"""Recovery never carries a step to another record. This compares the page that it reached with the one that it left."""

from __future__ import annotations

import re
from dataclasses import dataclass

from unstuck.agent.scene import Scene, outside_rows
from unstuck.agent.view import View, without_counts
from unstuck.core.element import Element
from unstuck.core.language.records import RecordId, Sameness, compare_records
from unstuck.core.language.words import holds_whole, unnumbered


@dataclass(frozen=True, slots=True)
class Origin:
    """The page on which the step got stuck."""

    view: View
    controls: frozenset[tuple[str, str, str]]

    @classmethod
    async def of(cls, scene: Scene) -> Origin:
        return cls(scene.progress.view, _signatures(await scene.controls()))


async def has_left_record(scene: Scene, origin: Origin, *, is_next_screen: bool = False) -> bool:
    """With `is_next_screen`, a button of the page led here, as one does to the next part of a form."""
    world, before = scene.world, origin.view
    now = await world.look()
    is_same_form = all(each.accepts(now.held.get(each.key) or "") for each in world.history.unsubmitted)
    if (now.doc, now.url, now.subject) == (before.doc, before.url, before.subject) and is_same_form:
        return False
    shared = origin.controls & _signatures(await world.controls())
    # Another record has the same form again. The parts of one form share only their buttons.
    if any(role != "button" for role, *_ in shared) and not (
        is_same_form and now.doc == before.doc and world.history.unsubmitted
    ):
        has_left = now.subject != before.subject or is_next_screen or _is_renumbered(before, now)
    else:
        has_left = not is_next_screen and (
            _is_renumbered(before, now) or (bool(shared) and now.subject != before.subject)
        )
    if has_left:
        scene.progress.withhold(
            f'"{now.heading or now.url}" may be another record than "{before.heading or before.url}"'
        )
    return has_left


def names_same_record(scene: Scene, origin: Origin) -> bool:
    """Whatever identified the record in the heading that was left, a number or a value of the task, is still shown."""
    heading, now = without_counts(origin.view.heading), scene.progress.view
    values = [each for each in scene.progress.goal.row.values() if len(each) > 2 and holds_whole(heading, each)]
    shown = f"{now.words} {now.subject} {now.url}"
    return all(each in shown for each in values) and set(re.findall(r"\d+", heading)) <= set(re.findall(r"\d+", shown))


def _is_renumbered(before: View, now: View) -> bool:
    was, has = (RecordId(heading=without_counts(each.heading), address=each.url) for each in (before, now))
    return compare_records(was, has) is Sameness.DIFFERENT


def _signatures(controls: list[Element]) -> frozenset[tuple[str, str, str]]:
    """The fields and the submit buttons that belong to the page's own content."""
    own = [each for each in outside_rows(controls) if not each.in_nav and each.role != "searchbox"]
    fields = [("field", each.name, each.key) for each in own if each.is_field or each.is_toggle]
    buttons = [("button", each.name, "") for each in own if each.submits.startswith("post")]
    return frozenset((role, unnumbered(name), key) for role, name, key in (*fields, *buttons))
