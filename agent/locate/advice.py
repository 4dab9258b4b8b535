"""What a task could say instead, when its target matches nothing or too much."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from unstuck.agent.locate.naming import name_of
from unstuck.agent.locate.recall import recall
from unstuck.agent.progress import Progress
from unstuck.agent.world import World
from unstuck.core.element import Element
from unstuck.core.language.words import normal
from unstuck.core.task import Target

_MOST = 4


async def nearest_targets(world: World, progress: Progress) -> str:
    target = progress.step.target
    if not (target and target.words) or target.locator or progress.traits.finds_text:
        return ""
    controls = await world.controls(target.within) if target.within else []
    fitting = [each for each in controls or await world.controls() if each.name and progress.traits.accepts(each)]
    row = target.within if controls else None

    def likeness(each: Element) -> float:
        in_row = _likeness(target.within, each.record) if target.within and not row else 0
        return in_row + each.in_modal / 2 + max(_likeness(target.words, name) for name in (each.name, *each.aliases))

    nearest = sorted(fitting, key=likeness, reverse=True)[: 2 * _MOST]
    # Where the task names no row, a name that is unique needs none.
    unplaced = (
        nearest
        if target.within
        else [replace(each, record="", section=each.record or each.section) for each in nearest]
    )
    named = [await name_of(world, each, progress.traits.finds, row) for each in unplaced]
    offers = list(dict.fromkeys(_as_yaml(each) for each in named if each))[:_MOST]
    is_new = progress.goal.key and not progress.goal.replays and not recall(world.memory, progress)
    typo = "; it has never matched in this task, so check its spelling" if is_new else ""
    return typo + (f"; the nearest targets are {', '.join(offers)}" if offers else "")


def _likeness(wanted: str, seen: str) -> float:
    wanted, seen = normal(wanted), normal(seen)
    return SequenceMatcher(None, wanted, seen).ratio() + 0.5 * (wanted in seen)


def _as_yaml(target: Target) -> str:
    text = json.dumps(target.text, ensure_ascii=False)
    return f"{{text: {text}, in: {json.dumps(target.within, ensure_ascii=False)}}}" if target.within else text


def telling_apart(shown: Sequence[Element], meant: Sequence[Element]) -> str:
    """For each match that may be `meant`, the key that selects it and what it is."""
    places = Counter(place for each in shown for place in {each.record, each.section})
    roles = Counter(each.role for each in shown)

    def option(number: int, each: Element) -> str:
        if place := next((place for place in (each.record, each.section) if place and places[place] == 1), ""):
            return f"`in: {json.dumps(place, ensure_ascii=False)}`"
        key = (
            f"role: {each.role}"
            if roles[each.role] == 1 and each.role not in ("text", "clickable")
            else f"nth: {number}"
        )
        return f"`{key}` for the {each} {_position(each, shown)}"

    return ", ".join(option(shown.index(each) + 1, each) for each in meant[:_MOST])


def _position(element: Element, shown: Sequence[Element]) -> str:
    others = [each for each in shown if each is not element]
    if element.in_modal and not any(each.in_modal for each in others):
        return "in the dialog"
    if element.in_nav and not any(each.in_nav for each in others):
        return "in the navigation"
    if alias := next((name for name in element.aliases if all(name not in each.aliases for each in others)), ""):
        return f'that is also called "{alias[:40]}"'
    if element.href and sum(each.href == element.href for each in shown) == 1:
        return f"to {element.href.split('/', 3)[-1][:60] or '/'}"
    beside = element.neighbours.replace(element.name, "").strip()
    if beside and all(each.neighbours != element.neighbours for each in others):
        return f'beside "{beside[:40]}"'
    return f"at {element.box[0]:.0f}, {element.box[1]:.0f}"
