"""Finds a control whose words are gone, as after a translation or a change to icons, by the write that it sends.

Each control of the same record is clicked behind the firewall, which lets through only the step's remembered write.
"""

from __future__ import annotations

from unstuck.agent.locate.naming import name_of
from unstuck.agent.locate.recall import recall
from unstuck.agent.permits import remembered
from unstuck.agent.scene import Scene, outside_rows
from unstuck.agent.tactics.remedy import Advice, Remedy
from unstuck.core.element import Element
from unstuck.core.language import lexicon
from unstuck.core.language.records import in_wanted_row
from unstuck.core.language.vetoes import veto

_MOST_CANDIDATES = 6


async def candidates(scene: Scene) -> list[Element]:
    world, progress, target = scene.world, scene.progress, scene.progress.step.target
    if not target or target.nth or progress.step.positional or not progress.traits.clicks or progress.dispatch:
        return []
    known = (
        recall(world.memory, progress, this_page_only=True) if remembered(world, progress, progress.view.url) else []
    )
    if not known or progress.view.error:
        return []
    controls = await _of_record(scene, known[0], target.within)
    if target.locator:
        controls = await target.locator.in_scope(world.session, controls)
    usable = [each for each in controls if _may_be(known[0], each) and progress.traits.accepts(each)]
    untried = [each for each in usable if not progress.has_ruled_out(each)]
    return sorted(untried, key=lambda each: _unlikeness(known[0], each)) if len(usable) <= _MOST_CANDIDATES else []


async def _of_record(scene: Scene, old: Element, within: str | None) -> list[Element]:
    if within:
        return await scene.world.controls(within)
    controls = await scene.controls()
    return [each for each in controls if in_wanted_row(old, each)] if old.record else outside_rows(controls)


def _may_be(old: Element, control: Element) -> bool:
    """Words that are still understood still forbid: a page may delete from its own storage, with no request."""
    is_alike = (control.role, control.in_nav, control.in_modal) == (old.role, old.in_nav, old.in_modal)
    is_risky = lexicon.says(control.name, "destructive", "paying", "sign_out", "challenge")
    return is_alike and control.enabled and not (is_risky and veto(old, control))


def _unlikeness(old: Element, control: Element) -> tuple[bool, bool, bool]:
    return control.submits != old.submits, control.classes != old.classes, control.xpath != old.xpath


async def try_controls(scene: Scene, advice: Advice) -> Remedy | None:
    progress, target = scene.progress, scene.progress.step.target
    if not (untried := await candidates(scene)) or not target or progress.view.busy:
        return None
    control = min(untried, key=lambda each: each.name != advice.params.get("name"))
    progress.use_substitute(control, is_guess=True)
    new_target = await name_of(scene.world, control, progress.traits.finds, target.within)
    detail = f"try {control}, letting through only what this step sent before"
    return Remedy(detail, {"name": control.name}, new_target=new_target)
