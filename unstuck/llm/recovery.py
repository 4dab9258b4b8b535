"""The last remedy before a person: a model's guess. As it may be wrong, no click of its choosing may write."""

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
    # What a model once proposed for this fault, and what worked, is tried without asking it.
    known = [each for each in controls if each.name == advice.params.get("name")]
    if len(known) == 1 and not advice.uses:
        return await _apply(run, scene, known[0], str(advice.params.get("remedy")), "")
    if not model:
        return None
    try:
        if advice.uses:
            return await _by_sight(run, model, scene)
        return await _by_words(run, model, scene, controls, advice) or await _by_sight(run, model, scene)
    except ModelUnavailable as reason:
        progress.withhold(str(reason))
        return Remedy("ask the model", hopeful=False)


async def _by_words(run: Run, model: Model, scene: Scene, controls: list[Element], advice: Advice) -> Remedy | None:
    progress, page = scene.progress, await summarize(scene.world, scene.progress.name, controls)
    fields = {
        "cause": {"type": "string", "enum": list(strategies()[ASK_MODEL].cures)},
        "remedy": {"type": "string", "enum": ["use_instead", "click_first", "none"]},
        "element": {"type": "integer"},
    }
    tried = ", ".join(sorted(advice.tried)).replace("_", " ") or "nothing"
    asked = f"{page}\nStep: {progress.step.verb} {progress.step.target}\nSeen: {scene.trouble.seen}\nTried: {tried}"
    said = (await model.ask(prompt("counsel"), asked, fields)).data
    element = page.element(said["element"])
    run.think(
        f"the model takes it for {said['cause']}, and proposes {said['remedy'].replace('_', ' ')} {element or ''}"
    )
    if not element or said["remedy"] == "none":
        return None if model.vision else Remedy("ask the model, which has no remedy", hopeful=False)
    return await _apply(run, scene, element, said["remedy"], said["cause"])


async def _by_sight(run: Run, model: Model, scene: Scene) -> Remedy | None:
    from unstuck.agent.pixels import capture

    world, progress = scene.world, scene.progress
    if not model.vision or "vision" in world.without or not progress.traits.clicks:
        return None
    picture = await capture(world)
    picture.save(buffer := io.BytesIO(), "JPEG", quality=80)
    asked = f"The control: {progress.step.target}. The screenshot is {picture.width} by {picture.height} pixels."
    address = f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"
    said = (await model.ask(prompt("point"), asked, _POINT, picture=address)).data
    x, y, frame = said["x"], said["y"], world.session.id_of(world.session.page.main_frame)
    if not (said["found"] and 0 <= x < picture.width and 0 <= y < picture.height) or (
        progress.step.target and progress.step.target.within
    ):
        return Remedy("show the page to the vision model", hopeful=False)
    control = await world.session.call(None, "controlAt", x=x, y=y)
    drawn = Element(frame=frame, role="pixels", name=said["shows"], box=(x, y, 0, 0))
    element = Element.from_json({**control, "frame": frame}) if control and control["tag"] != "canvas" else drawn
    run.think(f"the vision model points at {element}")
    return await _apply(run, scene, element, "use_instead", "drawn")


async def _apply(run: Run, scene: Scene, element: Element, remedy: str, cause: str) -> Remedy:
    world, progress, step = scene.world, scene.progress, scene.progress.step
    assert step.target
    made = Remedy(
        f"{remedy.replace('_', ' ')} {element}, as a model proposed",
        {"name": element.name, "remedy": remedy},
        cause=cause,
    )
    refused = replace(made, hopeful=False)
    if remedy == "click_first":
        blocker = await scene.blocker()
        if not allows(
            scene,
            Purpose.DISMISS if blocker else Purpose.EXPLORE,
            element,
            blocker.text if blocker else "",
            report=True,
        ):
            return refused
        helped = await cautious_click(scene, element) and await scene.clears()
        return replace(made, lead_in=steps_on("click", [element.name])) if helped else refused
    candidates = await step.target.locator.in_scope(world.session, [element]) if step.target.locator else [element]
    objection = world.gate.check(Proposal(Purpose.SUBSTITUTE, element, wanted_by_words(progress), progress.view.words))
    if (
        objection
        or not candidates
        or not progress.traits.accepts(element)
        or step.positional
        or step.target.nth
        or progress.traits.finds_text
    ):
        progress.withhold(objection or f"{element} cannot stand in for {step.target}")
        return refused
    made = replace(
        made, new_target=Target(text=element.name, within=step.target.within) if element.name and element.ref else None
    )
    if not progress.traits.clicks:
        rivals = [
            each for each in await world.controls(step.target.within) if progress.traits.accepts(each) and each.empty
        ]
        if not element.is_toggle and (scent(step.target.words, element.name) > 0.5 or rivals == [element]):
            progress.use_substitute(element)
            return made
        progress.withhold(f"only the model's word says that {element} is {step.target}")
        return refused
    following = next((each for each in progress.upcoming[:1] if each.target), None)

    async def is_proved() -> bool:
        if step.expect or not (following and following.target):
            return await holds_now(world, step.expect)
        return bool(await world.shown(following.target, traits_of(following.verb).finds))

    if not (step.expect or following) or await is_proved():
        progress.withhold(f"nothing would show that {element} did what {step.target} does")
        return refused
    return replace(made, meets_goal=True) if await cautious_click(scene, element) and await is_proved() else refused
