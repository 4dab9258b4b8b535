"""Remedies for an action that has been made once. None repeats it without the gate's leave."""

from __future__ import annotations

import asyncio
import time

from unstuck.agent.progress import Dispatch, Progress
from unstuck.agent.scene import Scene
from unstuck.agent.tactics.remedy import Advice, Remedy, authorize_retry
from unstuck.agent.verify.conditions import read_confirmation
from unstuck.agent.world import World
from unstuck.core.ports import Fact
from unstuck.core.safety.gate import acts
from unstuck.core.safety.replies import Outcome
from unstuck.core.task import Confirm
from unstuck.core.trace import Symptom

_PAGE_BACKOFF = 15.0


async def click_again(scene: Scene, advice: Advice) -> Remedy | None:
    """An unchanged page does not prove that a click did nothing, so this wants evidence."""
    world, progress, dispatch = scene.world, scene.progress, scene.progress.dispatch
    if not dispatch or not dispatch.element or dispatch.wrote or not progress.traits.clicks:
        return None
    if progress.view.doc != dispatch.before.doc:
        return None
    element, pause = dispatch.element, 0.0
    if scene.trouble.symptom is Symptom.ERROR_PAGE:
        read_failed = any(each.status >= 400 or each.error for each in world.session.network.since(dispatch.mark))
        if not read_failed:
            return None
        reason = "only a read failed"
        asked = [each.retry_after or 0.0 for each in world.session.network.since(dispatch.mark)]
        pause = max([0.5 * advice.uses, *asked])
    elif (await world.session.call(element.frame, "handlers", ref=element.ref) or 0) > dispatch.handlers:
        reason = "it has gained a handler since"
    elif not advice.uses and not acts(progress.name) and element.role != "pixels":
        reason = "it commits to nothing"
    else:
        return None
    if pause > world.policy.longest_retry_after or not authorize_retry(world, progress):
        return None
    await asyncio.sleep(pause)
    return Remedy(f"click {element} again, as {reason}", demanded=pause)


async def resend(scene: Scene, advice: Advice) -> Remedy | None:
    world, progress, dispatch = scene.world, scene.progress, scene.progress.dispatch
    if not dispatch or dispatch.verdict.ground == "signed_out":
        return None
    verdict, began = dispatch.verdict, time.monotonic()
    if verdict.outcome is Outcome.UNKNOWN and progress.step.confirm and "confirm_write" not in advice.tried:
        return None
    pause = (
        verdict.retry_after if verdict.retry_after is not None else 2.0**advice.uses * (verdict.ground != "stale_token")
    )
    if pause > world.policy.longest_retry_after:
        progress.withhold(f"the site asks for a pause of {pause:.0f} s")
        return None
    if await _page_resends(world, progress, dispatch, pause):
        return Remedy("let the page send it again itself", demanded=time.monotonic() - began)
    if not authorize_retry(world, progress):
        return None
    await asyncio.sleep(max(0, began + pause + 0.05 * bool(pause) - time.monotonic()))
    waited = f"wait {pause:g} s, then " if pause else ""
    back = _way_back(world, progress, dispatch, fresh_form=verdict.ground == "stale_token")
    return Remedy(f"{waited}send it again" + " from a fresh form" * bool(back), gives_up=back, demanded=pause)


async def _page_resends(world: World, progress: Progress, dispatch: Dispatch, pause: float) -> bool:
    """A timer that the action set may be the page's own retry, so it is waited for."""
    network, within = world.session.network, pause + _PAGE_BACKOFF
    if dispatch.verdict.outcome is not Outcome.RETRYABLE or progress.view.doc != dispatch.before.doc:
        return False
    mark = network.count
    await world.settled(within, timers=int(within * 1000))
    return any(each.kind in ("write", "ambient") for each in network.since(mark))


def _way_back(world: World, progress: Progress, dispatch: Dispatch, *, fresh_form: bool = False) -> tuple[Fact, ...]:
    closed = bool(dispatch.element and dispatch.element.in_modal and dispatch.changed)
    return (world.history.checkpoint.fact,) if fresh_form or closed or progress.view.doc != dispatch.before.doc else ()


async def confirm_write(scene: Scene, advice: Advice) -> Remedy | None:
    world, progress, dispatch, confirm = (
        scene.world,
        scene.progress,
        scene.progress.dispatch,
        scene.progress.step.confirm,
    )
    if not dispatch or not confirm or not progress.confirm_before or dispatch.confirm_read:
        return None
    pending = dispatch.verdict.outcome is Outcome.PENDING
    if (pending and advice.seconds_left > 0) or dispatch.verdict.outcome is Outcome.RETRYABLE:
        return None
    began = time.monotonic()
    progress.note_confirm_read(landed=False)
    landed = await has_landed(world, confirm, *progress.confirm_before)
    spent = time.monotonic() - began
    if landed:
        progress.note_confirm_read(landed=True)
        return Remedy(f'found "{confirm.text}" new at {confirm.at}', demanded=spent)
    # A write that the site accepted is not lost, whatever the other page shows.
    if landed is None or pending or dispatch.verdict.outcome is Outcome.ACCEPTED:
        progress.withhold(f"{confirm.at} {'could not be read' if landed is None else 'does not show it'}")
        return Remedy(f'look for "{confirm.text}" at {confirm.at}', hopeful=False, demanded=spent)
    progress.note_disproved()
    detail = f'"{confirm.text}" is not new at {confirm.at}, so the write was lost: send it again'
    back = _way_back(world, progress, dispatch)
    return Remedy(detail, hopeful=authorize_retry(world, progress), gives_up=back, demanded=spent)


async def has_landed(world: World, confirm: Confirm, before: int, text_before: str = "") -> bool | None:
    """True when the place shows the words once more than before, False when it never does, None when it cannot tell."""
    deadline = time.monotonic() + world.policy.confirm_timeout
    while before >= 0:
        last_look = time.monotonic() > deadline
        found = await read_confirmation(world, confirm)
        if found and found[0] > before:
            return True
        if last_look:
            # A list of the latest few may have dropped an old match as it gained the new one.
            shifted = bool(found and before and text_before and _lost_lines(text_before, found[1]))
            return None if not found or found[0] < before or shifted else False
        await asyncio.sleep(0.7)
    return None


def _lost_lines(before: str, now: str) -> bool:
    return not set(before.splitlines()) <= set(now.splitlines())
