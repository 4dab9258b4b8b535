"""Tactics for an action that has already been made. None repeats it unless the gate allows."""

from __future__ import annotations

import asyncio
import time

from unstuck.agent.progress import Dispatch, Progress
from unstuck.agent.scene import Scene
from unstuck.agent.tactics.remedy import Advice, Remedy, authorize_retry
from unstuck.agent.verify.conditions import read_confirmation
from unstuck.agent.verify.writes import awaits_confirm
from unstuck.agent.world import World
from unstuck.core.element import Element
from unstuck.core.ports import Fact
from unstuck.core.safety.gate import acts
from unstuck.core.safety.replies import Outcome
from unstuck.core.task import Confirm
from unstuck.core.trace import Symptom

_PAGE_BACKOFF = 15.0


async def click_again(scene: Scene, advice: Advice) -> Remedy | None:
    """An unchanged page does not prove that a click did nothing, so a second click needs evidence."""
    world, progress, dispatch = scene.world, scene.progress, scene.progress.dispatch
    if not dispatch or not dispatch.element or dispatch.wrote or not progress.traits.clicks:
        return None
    if not progress.on_same_page:
        return None
    if not (retry := await _reason_to_click_again(scene, advice, dispatch.element)):
        return None
    reason, pause = retry
    if pause > world.policy.longest_retry_after or not authorize_retry(world, progress):
        return None
    await asyncio.sleep(pause)
    return Remedy(f"click {dispatch.element} again, as {reason}", demanded=pause)


async def _reason_to_click_again(scene: Scene, advice: Advice, element: Element) -> tuple[str, float] | None:
    """Why a second click is safe, and the seconds to wait before it."""
    session, progress, dispatch = scene.world.session, scene.progress, scene.progress.made
    if scene.trouble.symptom is Symptom.ERROR_PAGE:
        requests = session.network.since(dispatch.mark)
        if not any(each.status >= 400 or each.error for each in requests):
            return None
        return "only a read failed", max([0.5 * advice.uses, *(each.retry_after or 0.0 for each in requests)])
    if (await session.call(element.frame, "handlers", ref=element.ref) or 0) > dispatch.handlers:
        return "it has gained a handler since", 0.0
    if not (advice.uses or acts(progress.name) or progress.view.tally["opened"]) and element.role != "pixels":
        return "it commits to nothing", 0.0
    return None


async def resend(scene: Scene, advice: Advice) -> Remedy | None:
    world, progress, dispatch = scene.world, scene.progress, scene.progress.dispatch
    if not dispatch or dispatch.needs_login:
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
    until = began + pause + 0.05 * bool(pause)
    if verdict.outcome is Outcome.RETRYABLE and awaits_confirm(progress):
        await asyncio.sleep(max(0, until - time.monotonic()))
        if found := await _landed_though_refused(world, progress):
            return Remedy(found, demanded=time.monotonic() - began)
    if not authorize_retry(world, progress):
        return None
    await asyncio.sleep(max(0, until - time.monotonic()))
    waited = f"wait {pause:g} s, then " if pause else ""
    back = _way_back(world, progress, dispatch, fresh_form=verdict.ground == "stale_token")
    return Remedy(f"{waited}send it again" + " from a fresh form" * bool(back), gives_up=back, demanded=pause)


async def _landed_though_refused(world: World, progress: Progress) -> str:
    """One look is enough here. Unless it shows the write, the refusal stands."""
    confirm = progress.step.confirm
    assert confirm and progress.confirm_before
    progress.note_confirm_read(landed=await shows_now(world, confirm, progress.confirm_before[0]))
    return _found(confirm) if progress.made.confirmed else ""


async def _page_resends(world: World, progress: Progress, dispatch: Dispatch, pause: float) -> bool:
    """A timer that the action set may be the page's own retry, so it is waited for."""
    network, within = world.session.network, pause + _PAGE_BACKOFF
    if dispatch.verdict.outcome is not Outcome.RETRYABLE or progress.view.doc != dispatch.before.doc:
        return False
    mark = network.count
    await world.settled(within, timers=int(within * 1000))
    return any(each.kind in ("write", "ambient") for each in network.since(mark))


def _way_back(world: World, progress: Progress, dispatch: Dispatch, *, fresh_form: bool = False) -> tuple[Fact, ...]:
    """The belief to retract if the form must be opened again."""
    closed = bool(dispatch.element and dispatch.element.in_modal and dispatch.changed)
    return (world.history.checkpoint.fact,) if fresh_form or closed or progress.view.doc != dispatch.before.doc else ()


async def confirm_write(scene: Scene, advice: Advice) -> Remedy | None:
    world, progress = scene.world, scene.progress
    dispatch, confirm = progress.dispatch, progress.step.confirm
    if not dispatch or not confirm or not progress.confirm_before or dispatch.confirm_read:
        return None
    pending = dispatch.verdict.outcome is Outcome.PENDING
    # The `confirm` page needs the login too.
    if dispatch.needs_login and world.history.login:
        return None
    if (pending and advice.seconds_left > 0) or dispatch.verdict.outcome is Outcome.RETRYABLE:
        return None
    began = time.monotonic()
    progress.note_confirm_read(landed=False)
    landed = await has_landed(world, confirm, *progress.confirm_before)
    spent = time.monotonic() - began
    if landed:
        progress.note_confirm_read(landed=True)
        return Remedy(_found(confirm), demanded=spent)
    # A write that the site accepted is not lost, whatever the other page shows.
    if landed is None or pending or dispatch.verdict.outcome is Outcome.ACCEPTED:
        progress.withhold(f"{confirm.at} {'could not be read' if landed is None else 'does not show it'}")
        return Remedy(f'look for "{confirm.text}" at {confirm.at}', hopeful=False, demanded=spent)
    progress.note_disproved()
    detail = f'"{confirm.text}" is not new at {confirm.at}, so the write was lost: send it again'
    back = _way_back(world, progress, dispatch)
    return Remedy(detail, hopeful=authorize_retry(world, progress), gives_up=back, demanded=spent)


def _found(confirm: Confirm) -> str:
    return f'found "{confirm.text}" new at {confirm.at}'


async def shows_now(world: World, confirm: Confirm, before: int) -> bool:
    """As `has_landed`, without waiting, for a write that there is other reason to think did not land."""
    found = await read_confirmation(world, confirm) if before >= 0 else None
    return bool(found and found[0] > before)


async def has_landed(world: World, confirm: Confirm, before: int, text_before: str = "") -> bool | None:
    """Whether the `confirm` page shows its text more often than before the write. None when that is unknown."""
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
