"""Finds the target under another name."""

from __future__ import annotations

from unstuck.agent.locate.naming import name_of
from unstuck.agent.locate.substitutes import find_substitute
from unstuck.agent.scene import Scene
from unstuck.agent.tactics.remedy import Advice, Remedy


async def relocate_target(scene: Scene, advice: Advice) -> Remedy | None:
    progress = scene.progress
    # While the page is busy, the real target may still appear.
    if progress.dispatch or progress.view.error or (progress.view.busy and "wait" not in advice.tried):
        return None
    found = await find_substitute(scene.world, progress)
    if not found.element or found.element == progress.substitute:
        if found.vetoed or found.tied:
            progress.withhold(found.reason)
        return None
    # A hidden element with the right name is more likely the target, until `reveal` has failed to show it.
    if any(not each.visible for each in scene.trouble.elements) and "reveal" not in advice.tried and not advice.params:
        return None
    progress.use_substitute(found.element)
    detail = f"use {found.element}, which{found.reason.removeprefix(str(found.element))}"
    target = await name_of(
        scene.world, found.element, progress.traits.finds, progress.step.target.within if progress.step.target else None
    )
    return Remedy(detail, {"name": found.element.name}, new_target=target)
