"""Brings into view a target that is collapsed, in a row's menu, or shown only on hover."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from unstuck.agent.locate.substitutes import find_substitute
from unstuck.agent.progress import Progress
from unstuck.agent.scene import Scene, outside_rows
from unstuck.agent.tactics.remedy import Advice, Remedy, actuator_for, allows, cautious_click, steps_on
from unstuck.agent.world import elements
from unstuck.core.element import Element
from unstuck.core.language import lexicon
from unstuck.core.safety.gate import Purpose
from unstuck.core.task import Target
from unstuck.core.trace import Symptom

_MAX_ATTEMPTS = 8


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


def changes_view(opener: Element) -> bool:
    return opener.role == "tab" or bool(opener.href)


async def ways_to(scene: Scene, hidden: Element) -> Ways:
    found = await scene.world.session.call(hidden.frame, "waysTo", ref=hidden.ref)
    neighbours = elements(hidden.frame, found.get("neighbours", []))
    # A wizard's Next or Back button changes the screen, and is not an opener.
    neighbours = [
        each for each in neighbours if not lexicon.says(each.name, "forward", "backward") and not each.submits
    ]
    neighbours = [each for each in neighbours if not each.leads_away or each.expanded is not None]
    openers = [each for each in elements(hidden.frame, found["openers"]) + neighbours if each.expanded is not True]
    if scene.progress.traits.reads:
        openers = [each for each in openers if each.role != "tab"]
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
    """The button for a collapsed sidebar is often far from it in the DOM."""
    controls = outside_rows(await scene.world.controls()) if hidden.in_nav else []
    buttons = [each for each in controls if opens_something(each) and allows(scene, Purpose.EXPLORE, each)]
    buttons.sort(key=lambda each: not re.search(r"nav|menu|side|☰|≡", f"{each.name} {each.aliases}", re.I))
    return buttons[:2]


async def reveal(scene: Scene, advice: Advice) -> Remedy | None:
    progress, hidden = scene.progress, scene.trouble.elements
    if progress.dispatch or not progress.step.target or answers_a_question(progress):
        return None
    if _is_ambiguous(hidden):
        progress.withhold(f"{len(hidden)} hidden elements match {progress.step.target}, in different places")
        return None
    return await _open_or_hover(scene, advice)


def answers_a_question(progress: Progress) -> bool:
    """A bare OK is for the dialog that the task has opened. One that recovery brings up would ask something else."""
    target = progress.step.target
    return bool(
        target and progress.traits.clicks and not target.within and lexicon.is_just(target.words, "bare_answer")
    )


def _is_ambiguous(hidden: tuple[Element, ...]) -> bool:
    """Revealing one of several different matches would make it look like the only one."""
    places = {(each.record, each.section) for each in hidden}
    return len({each.effect or each.ref for each in hidden}) > 1 and len(places) > 1


async def _open_or_hover(scene: Scene, advice: Advice) -> Remedy | None:
    progress, hidden = scene.progress, scene.trouble.elements
    tried: set[tuple[str, int]] = set()
    done: list[str] = []
    doc = progress.view.doc
    for _ in range(_MAX_ATTEMPTS):
        untried = [(how, each) for how, each in await _options(scene, advice) if (how, each.ref) not in tried]
        if not untried:
            break
        how, element = untried[0]
        tried.add((how, element.ref))
        if how == "open" and await cautious_click(scene, element):
            done.append(f"open {element}")
            if element.role != "tab" and (await scene.world.look()).doc != doc:
                # A menu's link has led to its own page, where the same words name something else.
                back = (scene.world.history.checkpoint.fact,)
                return Remedy(", then ".join(done), hopeful=False, gives_up=back)
        elif how == "hover" and not await actuator_for(scene).hover(element):
            continue
        in_menu = how == "open" and not hidden and (await find_substitute(scene.world, progress)).element
        if await scene.clears(0.5) or in_menu:
            return _revealed(scene, how, element, done)
    return Remedy(", then ".join(done) or "hover around it", hopeful=False) if tried else None


def _revealed(scene: Scene, how: str, element: Element, done: list[str]) -> Remedy:
    target, has_short_name = scene.progress.step.target, len(element.name) < 40
    assert target
    last = [] if how == "open" else [f"hover over {element}" if has_short_name else "hover over it"]
    steps = steps_on("click" if how == "open" else "hover", [element.name] if has_short_name else [])
    # An opener in a row is scoped to the same row as the target.
    within = target.within if element.record else None
    lead_in = tuple(replace(each, target=Target(text=element.name, within=within)) for each in steps)
    return Remedy(", then ".join(done + last), {"how": [how]}, lead_in=lead_in)


async def _options(scene: Scene, advice: Advice) -> list[tuple[str, Element]]:
    """What to try, best first, as ("open" or "hover", element)."""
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
    marked = any(each.expanded is False and not each.leads_away for each in ways.openers)
    opens_first = (advice.names("how") or ["open" if marked else "hover"]) == ["open"]
    return openers + hovers if opens_first else hovers + openers
