"""Enables a control that needs a checked box, real keystrokes, or a text scrolled to its end."""

from __future__ import annotations

import math

from unstuck.agent.browser import pointer
from unstuck.agent.scene import Scene
from unstuck.agent.tactics.remedy import Advice, Remedy, actuator_for, allows, authorize_retry, cautious_click, steps_on
from unstuck.agent.widgets import fields
from unstuck.core.element import Element
from unstuck.core.language import lexicon
from unstuck.core.safety.gate import Purpose
from unstuck.core.trace import Symptom

_MAX_BOXES = 5
_MAX_SCREENS = 60


async def unticked_boxes(scene: Scene) -> list[Element]:
    """Nearest to the target first. Boxes that the task itself has set are left out."""
    own = {action.element.ref for action in scene.world.history.checkpoint.actions}
    boxes = [each for each in await scene.controls() if each.role in ("checkbox", "switch") and each.checked is False]
    boxes = [each for each in boxes if each.ref not in own and each.enabled and not each.in_nav]
    boxes = [each for each in boxes if _may_gate(scene, each)]
    target = next((each for each in scene.trouble.elements if each.visible), None)
    if not target:
        return boxes
    boxes = [each for each in boxes if each.in_modal or not target.in_modal]
    return sorted(boxes, key=lambda box: math.dist(box.box[:2], target.box[:2]))


def _may_gate(scene: Scene, box: Element) -> bool:
    """A switch is a setting of the record. It is not tried in order to find a field or a table."""
    traits, symptom = scene.progress.traits, scene.trouble.symptom
    if symptom not in (Symptom.MISSING, Symptom.HIDDEN):
        return True
    if traits.reads or box.role == "switch":
        return False
    return symptom is Symptom.HIDDEN or not traits.sets_value


async def tick_box(scene: Scene, advice: Advice) -> Remedy | None:
    world, progress, remembered = scene.world, scene.progress, advice.names("boxes")
    boxes = await unticked_boxes(scene)
    if progress.dispatch:
        return await _tick_required_box(scene, boxes)
    report = scene.trouble.symptom is not Symptom.MISSING and len(boxes) <= _MAX_BOXES
    boxes = [box for box in boxes if allows(scene, Purpose.TICK, box, report=report)]
    boxes = [box for box in boxes if not await _may_override(scene, box, report=report)]
    if not boxes:
        return None
    for box in sorted(boxes, key=lambda box: box.name not in remembered)[:_MAX_BOXES]:
        ticked = await cautious_click(scene, box)
        if ticked and await scene.clears():
            return Remedy(f"tick {box}", {"boxes": [box.name]}, lead_in=steps_on("check", [box.name]))
        if await world.session.call(box.frame, "reading", ref=box.ref):
            await cautious_click(scene, box)
    return Remedy(f"tick and untick {', '.join(map(str, boxes[:_MAX_BOXES]))}", hopeful=False)


async def _may_override(scene: Scene, box: Element, *, report: bool) -> bool:
    """A box below a warning says to go on in spite of it. The gate lets one for terms through only by `allow`."""
    if lexicon.says(box.name, "terms"):
        return False
    warning = await scene.world.session.call(box.frame, "warningBefore", ref=box.ref)
    # The form's own complaint that the box is not ticked is no such warning.
    if scene.progress.dispatch and any(warning in line for line in scene.progress.view.added):
        return False
    if warning and report:
        scene.progress.withhold(f'{box} may override the warning "{warning}"')
    return bool(warning)


async def _tick_required_box(scene: Scene, boxes: list[Element]) -> Remedy | None:
    """The form was not submitted because of a box that is required, or that its error message names."""
    progress, error_words = scene.progress, set(lexicon.plain(scene.trouble.quote).split())

    def is_named(box: Element) -> bool:
        return len({word for word in lexicon.plain(box.name).split() if len(word) > 4} & error_words) > 0

    needed = [box for box in boxes if box.required] or [box for box in boxes if is_named(box)]
    if not needed and len(boxes) == 1 and error_words & {"tick", "box", "checkbox"}:
        needed = boxes
    if len(needed) != 1 or progress.wrote or not allows(scene, Purpose.TICK, needed[0], report=True):
        return None
    if await _may_override(scene, needed[0], report=True) or not authorize_retry(scene.world, progress):
        return None

    async def untick() -> None:
        if await scene.world.session.call(needed[0].frame, "reading", ref=needed[0].ref):
            await cautious_click(scene, needed[0])

    names, ticked = [needed[0].name], await cautious_click(scene, needed[0])
    return Remedy(f"tick {needed[0]}", {"boxes": names}, ticked, undo=untick, lead_in=steps_on("check", names))


def typed_fields(scene: Scene) -> list[tuple[Element, str]]:
    progress = scene.progress
    if scene.trouble.symptom is Symptom.VALUE_REFUSED:
        own = progress.traits.fills and progress.dispatch and not progress.keystrokes
        return [(progress.element, progress.step.value or "")] if own and progress.element else []
    # A native date or time takes keys in its locale's order, and not as its value is written.
    typed = [
        each for each in scene.world.history.unsubmitted if each.traits.fills and each.element.type in fields.KEYED
    ]
    return [(action.element, action.step.value or "") for action in typed if action.doc == progress.view.doc][-8:]


async def retype(scene: Scene, advice: Advice) -> Remedy | None:
    world, progress, typed = scene.world, scene.progress, typed_fields(scene)
    if not typed or progress.wrote:
        return None
    if scene.trouble.symptom is Symptom.VALUE_REFUSED:
        progress.use_keystrokes()
        return Remedy(f"type into {typed[0][0]} key by key") if authorize_retry(world, progress) else None
    sent = progress.dispatch is not None
    # Skip fields that a user could not reach.
    typed = [pair for pair in typed if (await pointer.aim(world.session, pair[0], "fill"))["state"] == "ready"]
    if not typed or (sent and (advice.uses or progress.traits.sets_value or not authorize_retry(world, progress))):
        return None
    return await _retype_fields(scene, typed, sent=sent)


async def _retype_fields(scene: Scene, typed: list[tuple[Element, str]], *, sent: bool) -> Remedy:
    actuator = actuator_for(scene)
    for field, value in typed:
        await fields.fill(actuator, field, value, keystrokes=True)
    names = ", ".join(str(field) for field, _ in typed)
    if not sent and await scene.clears(0.8):
        return Remedy(f"type into {names} key by key")
    await actuator.blur()
    return Remedy(f"type into {names} key by key, and leave the field", hopeful=sent or await scene.clears(0.8))


async def scroll_through(scene: Scene, advice: Advice) -> Remedy | None:
    session, survey = scene.world.session, await scene.survey()
    panes = [*survey["panes"], *([(None, None)] if survey["below"] else [])]
    for frame, ref in panes:
        for _ in range(_MAX_SCREENS):
            if not await session.call(frame, "scrollPage", ref=ref, how="down"):
                break
        await session.call(frame, "scrollPage", ref=ref, how="bottom")
        if await scene.clears():
            return Remedy("scroll to the end of the text")
    return Remedy("scroll to the end of the text", hopeful=False) if panes else None
