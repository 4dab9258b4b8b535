"""Suggests answers to the operator from the controls on the page."""

from __future__ import annotations

import contextlib
import json

from unstuck.agent.browser.session import Interrupted, Unresponsive
from unstuck.agent.scene import Scene
from unstuck.core.element import Element
from unstuck.core.language import lexicon

_MAX_SUGGESTIONS = 4


async def suggest_steps(scene: Scene) -> list[str]:
    """Steps in task syntax: fields that need a value first, then a dialog's controls, then the page's."""
    with contextlib.suppress(Interrupted, Unresponsive):
        scene = scene.anew()
        fills = [f"fill: {_quoted(each.name)}, with: …" for each in (await scene.survey())["wanting"] if each.name]
        controls = [each for each in await scene.controls() if _is_worth_suggesting(each, scene.progress.name)]
        controls.sort(key=lambda each: (not each.in_modal, bool(each.record), bool(each.href)))
        clicks = [f"{'check' if each.is_toggle else 'click'}: {_quoted(each.name)}" for each in controls]
        return list(dict.fromkeys(fills + clicks))[:_MAX_SUGGESTIONS]
    return []


def _is_worth_suggesting(control: Element, target_name: str) -> bool:
    return (
        control.enabled
        and not (control.is_field or control.in_nav)
        and 0 < len(control.name) < 40
        and control.name != target_name
        and not lexicon.says(control.name, "destructive", "paying", "sign_out", "challenge")
    )


def _quoted(name: str) -> str:
    """Escapes a label, so that it is never parsed as YAML syntax or as a variable."""
    plain = name[0].isalnum() and all(char.isalnum() or char in " -." for char in name)
    return name if plain else json.dumps(name.replace("${", "$${"), ensure_ascii=False)
