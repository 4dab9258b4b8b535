"""Read-only tests of the page that tell causes apart. Each returns its evidence, if any."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable

from unstuck.agent import page_health
from unstuck.agent.browser.session import Interrupted, Unresponsive
from unstuck.agent.locate.substitutes import find_substitute
from unstuck.agent.scene import Scene
from unstuck.agent.tactics import enable_control, forage, guessing, onward, place, reveal
from unstuck.core.incident import Finding
from unstuck.core.language import lexicon
from unstuck.core.safety.replies import Outcome
from unstuck.core.trace import Symptom

_SHORT_PAGE = 1200


async def probe(name: str, scene: Scene) -> Finding:
    try:
        evidence = await PROBES[name](scene)
    except (Interrupted, Unresponsive):
        evidence = ""
    return Finding(name, bool(evidence), evidence)


async def _blocker(scene: Scene) -> str:
    if not (blocker := await scene.blocker()):
        return ""
    return f'over the page lies "{blocker.text[:100]}"' if blocker.text else "an overlay with no text covers the page"


async def _challenge(scene: Scene) -> str:
    survey, blocker = await scene.survey(), await scene.blocker()
    # A long page may mention a CAPTCHA in its small print.
    own = survey["text"] if len(survey["text"]) < _SHORT_PAGE and "protected by" not in survey["text"].lower() else ""
    boxes = "\n".join(each.name for each in await scene.controls() if each.is_toggle or each.is_field)
    texts = (
        [blocker.text] if blocker and scene.trouble.cover else [own, boxes, survey["frames"], survey["foreign_text"]]
    )
    said = lexicon.quote("\n".join(texts), "challenge")
    return said and f'a CAPTCHA or similar check: "{said}"'


async def _busy(scene: Scene) -> str:
    if scene.world.session.network.busy:
        return "a request is under way"
    soon = [left for left in (await scene.survey())["timers"] if left < page_health.LONGEST_TIMER]
    return f"the page has scheduled something in {min(soon) / 1000:.1f} s" if soon else ""


async def _throttled(scene: Scene) -> str:
    return _refusal(scene, "throttled", "unreachable")


async def _stale_token(scene: Scene) -> str:
    return _refusal(scene, "stale_token")


def _refusal(scene: Scene, *grounds: str) -> str:
    dispatch = scene.progress.dispatch
    refused = dispatch and dispatch.verdict.outcome is Outcome.RETRYABLE and dispatch.verdict.ground in grounds
    return dispatch.verdict.reason if dispatch and refused else ""


async def _substitute(scene: Scene) -> str:
    if scene.progress.dispatch or scene.trouble.symptom not in (Symptom.MISSING, Symptom.HIDDEN, Symptom.DRIFTED):
        return ""
    found = await find_substitute(scene.world, scene.progress)
    if found.vetoed or found.tied:
        scene.progress.withhold(found.reason)
    return found.reason if found.element else ""


async def _same_record(scene: Scene) -> str:
    controls = await guessing.candidates(scene) if scene.trouble.symptom is Symptom.MISSING else []
    return f"its write is remembered, and {controls[0]} may send it" if controls else ""


async def _unticked_box(scene: Scene) -> str:
    # No box has held back a form that was sent.
    boxes = [] if scene.progress.wrote else await enable_control.unticked_boxes(scene)
    return f"{boxes[0]} is not ticked" if boxes else ""


async def _typed_field(scene: Scene) -> str:
    fields = enable_control.typed_fields(scene)
    return f"{fields[-1][0]} was filled without keystrokes" if fields else ""


async def _unread_pane(scene: Scene) -> str:
    survey = await scene.survey()
    asks = re.search(r"\b(scroll|to the (end|bottom))\b", survey["text"], re.IGNORECASE)
    return "there is text that has not been scrolled through" if survey["panes"] or (survey["below"] and asks) else ""


async def _row_menu(scene: Scene) -> str:
    if scene.trouble.symptom is Symptom.HIDDEN:
        ways = await reveal.ways_to(scene, scene.trouble.elements[0])
        return (
            f"{ways.openers[0]} may open it" if ways.openers else "it may show on hover" if ways.reacts_to_hover else ""
        )
    openers = await reveal.row_openers(scene)
    return f"its row has {openers[0]}" if openers else ""


async def _canvas(scene: Scene) -> str:
    survey = await scene.survey()
    drawn, traits = survey["drawn"], scene.progress.traits
    if scene.trouble.symptom is Symptom.MISSING and not traits.reads:
        # A chart takes no click, and a logo is no field.
        drawn = [
            each for each in drawn if each.ref not in survey["charts"] and (each.tag == "canvas" or not traits.fills)
        ]
    kind = "canvas" if drawn and drawn[0].tag == "canvas" else "picture"
    return f"the page has a {kind} with no text in the DOM" if drawn else ""


async def _way_past(scene: Scene) -> str:
    ways = await onward.ways_past(scene)
    return f"the page offers {ways[0]}" if ways else ""


async def _lacks_value(scene: Scene) -> str:
    empty = [each for each in (await scene.survey())["wanting"] if each.empty or each.role == "radio"]
    return f"{empty[0]} wants a value" if empty else ""


async def _previous_inert(scene: Scene) -> str:
    action = place.undone_action(scene)
    return f"the page is as it was before {action.step}" if action else ""


async def _forwarding(scene: Scene) -> str:
    link = await forage.forwarding_link(scene)
    return f"the page points to {link}" if link else ""


PROBES: dict[str, Callable[[Scene], Awaitable[str]]] = {
    "blocker": _blocker,
    "challenge": _challenge,
    "busy": _busy,
    "spinner": page_health.signs_of_stalling,
    "error_page": page_health.signs_of_error,
    "login_prompt": page_health.signs_of_lapsed_login,
    "throttled": _throttled,
    "stale_token": _stale_token,
    "substitute": _substitute,
    "same_record": _same_record,
    "unticked_box": _unticked_box,
    "typed_field": _typed_field,
    "unread_pane": _unread_pane,
    "row_menu": _row_menu,
    "canvas": _canvas,
    "way_past": _way_past,
    "lacks_value": _lacks_value,
    "previous_inert": _previous_inert,
    "forwarding": _forwarding,
}
