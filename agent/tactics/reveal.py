"""Brings into view a target that is folded away, in a row's menu, or shown only on hover."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from unstuck.agent.browser import pointer
from unstuck.agent.locate.substitutes import find_substitute
from unstuck.agent.scene import Scene, outside_rows
from unstuck.agent.tactics.remedy import Advice, Remedy, allows, cautious_click, steps_on
from unstuck.agent.world import elements
from unstuck.core.element import Element
from unstuck.core.language import lexicon
from unstuck.core.safety.gate import Purpose
from unstuck.core.task import Target
from unstuck.core.trace import Symptom

_MOST_MOVES = 8


@dataclass(frozen=True, slots=True)
class Ways:
    openers: list[Element]
    hovers: list[Element]
    reacts_to_hover: bool = False


def opens_something(element: Element) -> bool:
    if element.expanded is not None:
        return not element.expanded
    if element.submits:
        return False
    wordless = not any(char.isalnum() for char in element.name) and not lexicon.says(element.name, "close")
    looks_like_menu = wordless and bool(set(element.name) & set("⋮⋯…☰▾▼⌄•.≡"))
    return not element.href.partition("#")[0] and (looks_like_menu or lexicon.says(element.name, "opener"))


async def ways_to(scene: Scene, hidden: Element) -> Ways:
    found = await scene.world.session.call(hidden.frame, "waysTo", ref=hidden.ref)
    neighbours = elements(hidden.frame, found.get("neighbours", []))
    # The button before a form's next screen is its way on, and no opener.
    neighbours = [
        each for each in neighbours if not lexicon.says(each.name, "forward", "backward") and not each.submits
    ]
    neighbours = [each for each in neighbours if not each.href or "#" in each.href or each.expanded is not None]
    openers = [each for each in elements(hidden.frame, found["openers"]) + neighbours if each.expanded is not True]
    return Ways(
        [each for each in openers if allows(scene, Purpose.EXPLORE, each)],
        elements(hidden.frame, found["hovers"]),
        found.get("reacts", False),
    )


async def row_openers(scene: Scene) -> list[Element]:
    target = scene.progress.step.target
    if not target or not target.within:
        return []
    controls = await scene.world.controls(target.within)
    return [each for each in controls if opens_something(each) and allows(scene, Purpose.EXPLORE, each)][:3]


async def _menu_buttons(scene: Scene, hidden: Element) -> list[Element]:
    """A folded side bar is often opened from the far end of the page."""
    controls = outside_rows(await scene.world.controls()) if hidden.in_nav else []
    buttons = [each for each in controls if opens_something(each) and allows(scene, Purpose.EXPLORE, each)]
    return sorted(buttons, key=lambda each: not re.search(r"nav|menu|side|☰|≡", f"{each.name} {each.aliases}", re.I))[
        :2
    ]


async def reveal(scene: Scene, advice: Advice) -> Remedy | None:
    progress, hidden = scene.progress, scene.trouble.elements
    if progress.dispatch or not progress.step.target:
        return None
    # Showing one of them would make it look like the only one.
    places = {(each.record, each.section) for each in hidden}
    if len({each.effect or each.ref for each in hidden}) > 1 and len(places) > 1:
        progress.withhold(f"{len(hidden)} hidden elements match {progress.step.target}, in different places")
        return None
    tried: set[tuple[str, int]] = set()
    done: list[str] = []
    for _ in range(_MOST_MOVES):
        moves = [move for move in await _moves(scene, advice) if (move[0], move[1].ref) not in tried]
        if not moves:
            break
        how, element = moves[0]
        tried.add((how, element.ref))
        if how == "open" and await cautious_click(scene, element):
            done.append(f"open {element}")
        elif how == "hover" and not await pointer.hover(scene.world.session, element):
            continue
        in_menu = how == "open" and not hidden and (await find_substitute(scene.world, progress)).element
        if await scene.clears(0.5) or in_menu:
            last = [] if how == "open" else [f"hover over {element}" if len(element.name) < 40 else "hover over it"]
            # In a row, the opener is that row's own.
            steps = steps_on("click" if how == "open" else "hover", [element.name] * (len(element.name) < 40))
            within = progress.step.target.within if element.record else None
            lead_in = tuple(replace(each, target=Target(text=element.name, within=within)) for each in steps)
            return Remedy(", then ".join(done + last), {"how": [how]}, lead_in=lead_in)
    return Remedy(", then ".join(done) or "hover around it", hopeful=False) if tried else None


async def _moves(scene: Scene, advice: Advice) -> list[tuple[str, Element]]:
    session, target = scene.world.session, scene.progress.step.target
    assert target
    trouble = await scene.obstacle()
    if trouble and trouble.symptom is Symptom.HIDDEN:
        ways = await ways_to(scene, trouble.elements[0])
        ways = Ways(
            ways.openers + await row_openers(scene) + await _menu_buttons(scene, trouble.elements[0]),
            [*ways.hovers, *trouble.elements[:1]],
        )
    else:
        found = await session.call_all("hoverables", words=target.within)
        ways = Ways(await row_openers(scene), [each for frame, records in found for each in elements(frame, records)])
    hovers, openers = [("hover", each) for each in ways.hovers[:4]], [("open", each) for each in ways.openers]
    marked = any(each.expanded is False for each in ways.openers)
    return (
        openers + hovers if (advice.names("how") or ["open" if marked else "hover"]) == ["open"] else hovers + openers
    )
