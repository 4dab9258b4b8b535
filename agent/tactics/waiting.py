"""Waiting, for as long as there is a reason to."""

from __future__ import annotations

from unstuck.agent.page_health import LONGEST_TIMER, signs_of_stalling
from unstuck.agent.scene import Scene
from unstuck.agent.tactics.remedy import Advice, Remedy
from unstuck.core.trace import Symptom

_FOR_A_READ = 16.0
_FOR_A_SPINNER = 1.5


async def wait(scene: Scene, advice: Advice) -> Remedy | None:
    network, trouble = scene.world.session.network, scene.trouble
    if trouble.symptom is Symptom.WRITE_PENDING:
        return Remedy("wait for the write's reply", patience=advice.seconds_left)
    if trouble.definite or scene.progress.view.idle:
        return None
    if network.busy:
        return None if advice.uses else Remedy("wait for the site's reply", patience=advice.persistence or _FOR_A_READ)
    if timers := [left / 1000 for left in (await scene.survey())["timers"] if left < LONGEST_TIMER]:
        return Remedy("wait for what the page has scheduled", patience=max(timers) + 0.6)
    if not advice.uses and (await signs_of_stalling(scene) or advice.params):
        return Remedy("wait for the page", {"polls": True}, patience=advice.persistence or _FOR_A_SPINNER)
    return None


async def outwait(scene: Scene, advice: Advice) -> Remedy | None:
    """A page that is not at rest may still come good."""
    if scene.progress.view.idle or scene.trouble.definite or scene.progress.step.optional:
        return None
    patience = advice.seconds_left if scene.progress.step.timeout else max(advice.persistence or advice.seconds_left, 8)
    return Remedy("wait while the page is still active", patience=patience)
