"""The last strategy before the operator: ask a model. It may be wrong, so its clicks may not write."""

from __future__ import annotations

import base64
import io
from dataclasses import replace

from unstuck.agent.locate.substitutes import wanted_by_words
from unstuck.agent.scene import Scene
from unstuck.agent.tactics.remedy import Advice, Remedy, allows, cautious_click, steps_on
from unstuck.agent.verbs import traits_of
from unstuck.agent.verify.conditions import holds_now
from unstuck.core.element import Element
from unstuck.core.language.synonyms import scent
from unstuck.core.safety.gate import Proposal, Purpose
from unstuck.core.task import Target
from unstuck.engine.run import Run
from unstuck.llm.client import Model, ModelUnavailable
from unstuck.llm.page_summary import prompt, summarize
from unstuck.recovery.strategies import ASK_MODEL, strategies

_POINT = {"found": {"type": "boolean"}, "x": {"type": "integer"}, "y": {"type": "integer"}, "shows": {"type": "string"}}


async def ask_model(run: Run, model: Model | None, scene: Scene, advice: Advice) -> Remedy | None:
    progress, target = scene.progress, scene.progress.step.target
    if not target or progress.dispatch or progress.step.optional:
        return None
    controls = await scene.world.controls(target.within)
    # A proposal that worked for this fault before is tried without calling the model.
    known = [each for each in controls if each.name == advice.params.get("name")]
    if len(known) == 1 and not advice.uses:
        return await _apply(scene, known[0], str(advice.params.get("remedy")), "")
    if not model:
        return None
    try:
        if advice.uses:
            return await _ask_with_screenshot(run, model, scene)
        return await _ask_with_text(run, model, scene, controls, advice) or await _ask_with_screenshot(
            run, model, scene
        )
    except ModelUnavailable as reason:
        progress.withhold(str(reason))
        return Remedy("ask the model", hopeful=False)


async def _ask_with_text(
    run: Run, model: Model, scene: Scene, controls: list[Element], advice: Advice
) -> Remedy | None:
    progress, page = scene.progress, await summarize(scene.world, scene.progress.name, controls)
    fields = {
        "cause": {"type": "string", "enum": list(strategies()[ASK_MODEL].cures)},
        "remedy": {"type": "string", "enum": ["use_instead", "click_first", "none"]},
        "element": {"type": "integer"},
    }
    tried = ", ".join(sorted(advice.tried)).replace("_", " ") or "nothing"
    request = f"{page}\nStep: {progress.step.verb} {progress.step.target}\nSeen: {scene.trouble.seen}\nTried: {tried}"
    reply = (await model.ask(prompt("recover"), request, fields)).data
    element = page.element(reply["element"])
    run.think(f"the model diagnoses {reply['cause']}, and proposes {reply['remedy'].replace('_', ' ')} {element or ''}")
    if not element or reply["remedy"] == "none":
        return None if model.vision else Remedy("ask the model, which has no remedy", hopeful=False)
    return await _apply(scene, element, reply["remedy"], reply["cause"])


async def _ask_with_screenshot(run: Run, model: Model, scene: Scene) -> Remedy | None:
    from unstuck.agent.pixels import capture

    world, progress = scene.world, scene.progress
    if not model.vision or "vision" in world.without or not progress.traits.clicks:
        return None
    picture = await capture(world)
    picture.save(buffer := io.BytesIO(), "JPEG", quality=80)
    request = f"The control: {progress.step.target}. The screenshot is {picture.width} by {picture.height} pixels."
    data_url = f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"
    reply = (await model.ask(prompt("point"), request, _POINT, picture=data_url)).data
    x, y, frame = reply["x"], reply["y"], world.session.id_of(world.session.page.main_frame)
    if not (reply["found"] and 0 <= x < picture.width and 0 <= y < picture.height) or (
        progress.step.target and progress.step.target.within
    ):
        return Remedy("show the page to the vision model", hopeful=False)
    control = await world.session.call(None, "controlAt", x=x, y=y)
    drawn = Element(frame=frame, role="pixels", name=reply["shows"], box=(x, y, 0, 0))
    element = Element.from_json({**control, "frame": frame}) if control and control["tag"] != "canvas" else drawn
    run.think(f"the vision model points at {element}")
    return await _apply(scene, element, "use_instead", "drawn")


async def _apply(scene: Scene, element: Element, kind: str, cause: str) -> Remedy:
    detail = f"{kind.replace('_', ' ')} {element}, as a model proposed"
    remedy = Remedy(detail, {"name": element.name, "remedy": kind}, cause=cause)
    apply = _click_first if kind == "click_first" else _use_instead
    return await apply(scene, element, remedy) or replace(remedy, hopeful=False)


async def _click_first(scene: Scene, element: Element, remedy: Remedy) -> Remedy | None:
    blocker = await scene.blocker()
    purpose, context = (Purpose.DISMISS, blocker.text) if blocker else (Purpose.EXPLORE, "")
    if not allows(scene, purpose, element, context, report=True):
        return None
    helped = await cautious_click(scene, element) and await scene.clears()
    return replace(remedy, lead_in=steps_on("click", [element.name])) if helped else None


async def _use_instead(scene: Scene, element: Element, remedy: Remedy) -> Remedy | None:
    progress, target = scene.progress, scene.progress.step.target
    assert target
    if objection := await _check_substitute(scene, target, element):
        progress.withhold(objection)
        return None
    if element.name and element.ref:
        remedy = replace(remedy, new_target=Target(text=element.name, within=target.within))
    if progress.traits.clicks:
        return replace(remedy, meets_goal=True) if await _click_and_verify(scene, element) else None
    if await _is_likely_field(scene, target, element):
        progress.use_substitute(element)
        return remedy
    progress.withhold(f"nothing but the model suggests that {element} is {target}")
    return None


async def _check_substitute(scene: Scene, target: Target, element: Element) -> str | None:
    """Why the element may not replace the target, or None if it may."""
    world, progress = scene.world, scene.progress
    in_scope = await target.locator.in_scope(world.session, [element]) if target.locator else [element]
    proposal = Proposal(Purpose.SUBSTITUTE, element, wanted_by_words(progress), progress.view.words)
    if objection := world.gate.check(proposal):
        return objection
    is_replaceable = not (progress.step.positional or target.nth or progress.traits.finds_text)
    if in_scope and progress.traits.accepts(element) and is_replaceable:
        return None
    return f"{element} cannot replace {target}"


async def _is_likely_field(scene: Scene, target: Target, element: Element) -> bool:
    """Whether the page supports the model's choice: the name is similar, or it is the only empty field."""
    accepts = scene.progress.traits.accepts
    empty = [each for each in await scene.world.controls(target.within) if accepts(each) and each.empty]
    return not element.is_toggle and (scent(target.words, element.name) > 0.5 or empty == [element])


async def _click_and_verify(scene: Scene, element: Element) -> bool:
    """Clicks only if the effect can be verified: by the step's `expect`, or by the next step's target appearing."""
    world, progress, step = scene.world, scene.progress, scene.progress.step
    following = next((each for each in progress.upcoming[:1] if each.target), None)

    async def effect_shows() -> bool:
        if step.expect or not (following and following.target):
            return await holds_now(world, step.expect)
        return bool(await world.shown(following.target, traits_of(following.verb).finds))

    if not (step.expect or following) or await effect_shows():
        progress.withhold(f"nothing would show that {element} did what {step.target} does")
        return False
    return await cautious_click(scene, element) and await effect_shows()
