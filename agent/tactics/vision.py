"""Finds the target, or the expected text, by OCR where it is drawn on a canvas or an image."""

from __future__ import annotations

import asyncio
from dataclasses import replace

from unstuck.agent import ocr
from unstuck.agent.locate.substitutes import find_substitute
from unstuck.agent.progress import Progress
from unstuck.agent.scene import Scene
from unstuck.agent.tactics.remedy import Advice, Remedy
from unstuck.agent.verify.messages import negated
from unstuck.core.element import Element
from unstuck.core.language import lexicon
from unstuck.core.language.words import normal

_MAX_DRAWINGS = 4


async def read_screen(scene: Scene, advice: Advice) -> Remedy | None:
    progress, drawings = scene.progress, (await scene.survey())["drawn"][:_MAX_DRAWINGS]
    seeks_target = _seeks_target(progress)
    if not drawings or not (seeks_target or _seeks_effect(progress)) or await scene.blocker():
        return None
    if not ocr.is_installed():
        progress.withhold("reading the screen needs the vision extra: pip install 'unstuck[vision]'")
        return None
    before, last_offset = scene.world.picture_words, None
    for drawing in sorted(drawings, key=lambda each: -each.box[2] * each.box[3]):
        await scene.world.session.call(drawing.frame, "scrollPage", ref=drawing.ref, how="into")
        if last_offset != (last_offset := await scene.world.session.call(None, "scrollOffset")):
            words = await _drawn_words(scene, drawings)
            if remedy := await _aim_at(scene, words) if seeks_target else _find_effect(scene, before):
                return remedy
    return Remedy("read the screen", hopeful=False)


def _seeks_target(progress: Progress) -> bool:
    return not progress.dispatch and (progress.traits.clicks or progress.traits.hovers) and bool(progress.step.target)


def _seeks_effect(progress: Progress) -> bool:
    """OCR can check only a condition that is nothing but a text."""
    expect, element = progress.step.expect, progress.element
    by_pixels = progress.traits.asserts or (progress.dispatch and element and element.role == "pixels")
    return bool(by_pixels and expect and expect.text and expect == type(expect)(text=expect.text))


async def _drawn_words(scene: Scene, drawings: list[Element]) -> list[Element]:
    """The words on the screen that lie on a drawing, and so are not in the DOM."""
    from unstuck.agent.pixels import capture

    world, words = scene.world, []
    world.picture = await capture(world, exact=True)
    for word in await asyncio.to_thread(ocr.read, world.picture):
        x, y, width, height = word.box
        under = await world.session.call(None, "whatIsAt", x=x + width / 2, y=y + height / 2)
        drawn = under and (
            under["tag"] in ("canvas", "img", "iframe", "object", "embed", "area", "svg", "path")
            or any(each.ref == under["ref"] for each in drawings)
        )
        if drawn and (
            under["tag"] != "iframe"
            or any(each.frame != drawings[0].frame or world.session.frame(each.frame).parent_frame for each in drawings)
        ):
            words.append(replace(word, frame=world.session.id_of(world.session.page.main_frame)))
    world.picture_words = "\n".join(word.name for word in words)
    return words


async def _aim_at(scene: Scene, words: list[Element]) -> Remedy | None:
    progress, target = scene.progress, scene.progress.step.target
    assert target
    if lexicon.says(scene.world.picture_words, "challenge"):
        progress.withhold("a check that is meant for people is never answered")
        return None
    if target.within:
        rows = [word for word in words if normal(word.name) == normal(target.within)]
        words = [word for word in words if len(rows) == 1 and abs(word.box[1] - rows[0].box[1]) < rows[0].box[3] * 0.7]
    if sum(normal(word.name) == normal(target.words) for word in words) > 1:
        progress.withhold(f"the screen shows {target} more than once")
        return None
    found = await find_substitute(scene.world, progress, words)
    if not found.element:
        if found.vetoed or found.tied:
            progress.withhold(found.reason)
        return None
    progress.use_substitute(found.element)
    return Remedy(f"read the screen, and use the drawn {found.element}", {"name": found.element.name})


def _find_effect(scene: Scene, before: str) -> Remedy | None:
    progress = scene.progress
    assert progress.step.expect
    wanted = normal(progress.step.expect.text or "")

    def count(text: str) -> int:
        return sum(wanted in normal(line) and not negated(wanted, line) for line in text.splitlines())

    if count(scene.world.picture_words) > (count(before) if progress.dispatch else 0):
        return Remedy(f"read {progress.step.expect} on the screen", meets_goal=True)
    return None
