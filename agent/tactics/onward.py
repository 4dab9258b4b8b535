"""Gets past an interstitial page, or a screen of a form, that the task has no step for."""

from __future__ import annotations

import re
from urllib.parse import urldefrag

from unstuck.agent.browser import pointer
from unstuck.agent.scene import Scene, outside_rows
from unstuck.agent.tactics.remedy import Advice, Remedy, allows, cautious_click, steps_on
from unstuck.agent.tactics.same_record import Origin, has_left_record
from unstuck.agent.verify.writes import is_login
from unstuck.core.element import Element
from unstuck.core.language import lexicon
from unstuck.core.language.words import unnumbered
from unstuck.core.safety.addresses import repeats_label
from unstuck.core.safety.gate import Purpose, declines

# An interstitial has little text and few controls.
_SHORT_PAGE = 2500
_FEW_CONTROLS = 8
_STAGE = re.compile(r"step|stage|part|wizard|notice|news|\d+ of \d+", re.IGNORECASE)


async def ways_past(scene: Scene) -> list[Element]:
    """The controls that continue without committing to anything, the safest first."""
    progress, history, view = scene.progress, scene.world.history, scene.progress.view
    if view.error or (progress.dispatch and progress.on_same_page):
        return []
    controls = [each for each in outside_rows(await scene.controls()) if not each.in_nav]
    typed = bool(history.unsubmitted) and view.doc == history.checkpoint.doc
    if not typed and (view.size > _SHORT_PAGE or len(controls) > _FEW_CONTROLS):
        return []
    text = (await scene.survey())["text"]
    ways = [each for each in controls if _is_way_past(scene, each, text, len(controls), typed=typed)]
    return sorted(ways, key=lambda each: (not declines(each.name), not each.href))


def _is_way_past(scene: Scene, control: Element, text: str, control_count: int, *, typed: bool) -> bool:
    if control.is_field or control.is_toggle or _is_paging(scene, control) or _is_a_later_step(scene, control):
        return False
    if _abandons_page(scene, control):
        return False
    if declines(control.name):
        continues = not typed and _skips_page(control, control_count) and not repeats_label(control.href, control.name)
    else:
        continues = _goes_forward(control, control_count) and (typed or _may_consent(scene, control, text))
    return continues and allows(scene, Purpose.EXPLORE, control, text)


def _abandons_page(scene: Scene, control: Element) -> bool:
    """A link takes nothing with it, so it is no way on from a form that the task has begun."""
    leaves = control.href and urldefrag(control.href).url != urldefrag(scene.progress.view.url).url
    return bool(leaves and scene.world.history.unsubmitted) and not _has_signed_in(scene)


def _has_signed_in(scene: Scene) -> bool:
    """By this very step, whose values were therefore no form to go on with."""
    return is_login(scene.world, scene.progress) and not scene.progress.view.passwords


def _skips_page(control: Element, control_count: int) -> bool:
    """Tells "No thanks" from a Cancel, a banner's Close and an accessibility skip link."""
    if lexicon.is_just(control.name, "back_out") or re.match(r"skip (to|nav)", control.name, re.IGNORECASE):
        return False
    return bool(control.href) or control_count <= 3 or not lexicon.is_just(control.name, "close")


def _goes_forward(control: Element, control_count: int) -> bool:
    forward = lexicon.says(control.name, "forward") or lexicon.is_just(control.name, "acknowledge")
    return forward and (control_count <= 2 or not re.match(r"(back|return) to|review", control.name, re.IGNORECASE))


def _may_consent(scene: Scene, control: Element, text: str) -> bool:
    """On a page that asks for consent, Continue gives it, so the gate must allow that."""
    asks = lexicon.says(text, "terms", "cookies", "sworn") and len(text) < _SHORT_PAGE
    return not asks or allows(scene, Purpose.DISMISS, control, text, report=True)


def _is_paging(scene: Scene, control: Element) -> bool:
    """Next may also lead to the next page of a list, or to the next record, whose buttons are not this one's."""
    view = scene.progress.view
    if control.href and urldefrag(control.href).url == urldefrag(view.url).url and "#/" not in control.href:
        return "#" in control.href
    if (
        declines(control.name)
        or not lexicon.says(control.name, "next_page")
        or _STAGE.search(f"{control.href} {view.words}")
    ):
        return False
    if control.href and unnumbered(control.href) == unnumbered(view.url):
        return True
    target = scene.progress.step.target
    about_record = bool(target and target.within) or bool(re.search(r"\d", view.heading))
    return not scene.world.history.unsubmitted and (about_record or "page=" in control.href)


def _is_a_later_step(scene: Scene, control: Element) -> bool:
    """Whether the task's next `click` step is for this control, so that the missing target belongs before it."""
    # Not `traits.clicks`, which a double click has too.
    later = next((step for step in scene.progress.upcoming if step.verb == "click"), None)
    hidden = any(not each.visible for each in scene.trouble.elements)
    return bool(
        later
        and later.target
        and not hidden
        and scene.progress.step.verb != "click"
        and lexicon.plain(later.target.words) == lexicon.plain(control.name)
    )


async def move_on(scene: Scene, advice: Advice) -> Remedy | None:
    progress, remembered = scene.progress, advice.names("choices")
    ways = [each for each in await ways_past(scene) if not progress.has_ruled_out(each)]
    ways = [each for each in ways if (await pointer.aim(scene.world.session, each, "click"))["state"] != "covered"]
    for way in sorted(ways, key=lambda each: each.name not in remembered)[:2]:
        origin = await Origin.of(scene)
        if await cautious_click(scene, way) and (await scene.world.look()).digest != origin.view.digest:
            if await has_left_record(scene, origin, is_next_screen=not way.href):
                progress.rule_out(way)
                return Remedy(f"continue with {way}", hopeful=False, gives_up=(scene.world.history.checkpoint.fact,))
            lead_in = () if progress.dispatch else steps_on("click", [way.name], optional=True)
            return Remedy(f"continue with {way}", {"choices": [way.name]}, lead_in=lead_in)
        progress.pass_over(way)
    return Remedy(f"continue with {ways[0]}", hopeful=False) if ways else None
