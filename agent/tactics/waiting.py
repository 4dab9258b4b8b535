"""Waits while a request, a timer or a spinner suggests that the page will change."""

from __future__ import annotations

from unstuck.agent.page_health import LONGEST_TIMER, signs_of_stalling
from unstuck.agent.scene import Scene
from unstuck.agent.tactics.remedy import Advice, Remedy
from unstuck.core.trace import Symptom

_READ_TIMEOUT = 16.0
_SPINNER_TIMEOUT = 1.5


async def wait(scene: Scene, advice: Advice) -> Remedy | None:
    network, trouble = scene.world.session.network, scene.trouble
    if trouble.symptom is Symptom.WRITE_PENDING:
        return Remedy("wait for the write's reply", patience=advice.seconds_left)
    if trouble.definite or scene.progress.view.idle:
        return None
    if network.busy:
        return (
            None if advice.uses else Remedy("wait for the site's reply", patience=advice.persistence or _READ_TIMEOUT)
        )
    if timers := [left / 1000 for left in (await scene.survey())["timers"] if left < LONGEST_TIMER]:
        return Remedy("wait for what the page has scheduled", patience=max(timers) + 0.6)
    if not advice.uses and (await signs_of_stalling(scene) or advice.params):
        return Remedy("wait for the page", {"polls": True}, patience=advice.persistence or _SPINNER_TIMEOUT)
    return None


async def outwait(scene: Scene, advice: Advice) -> Remedy | None:
    """Waits on a page that is still active, with no specific sign of what it is doing."""
    if scene.progress.view.idle or scene.trouble.definite or scene.progress.step.optional:
        return None
    patience = advice.seconds_left if scene.progress.step.timeout else max(advice.persistence or advice.seconds_left, 8)
    return Remedy("wait while the page is still active", patience=patience)
