"""Reloading, going back, and clearing the site's storage. None of them repeats a POST."""

from __future__ import annotations

import asyncio
from urllib.parse import urlsplit

from unstuck.agent.history import Arrival
from unstuck.agent.loading import may_act, risk_of_loading
from unstuck.agent.page_health import signs_of_error, signs_of_stalling
from unstuck.agent.scene import Blocker, Scene
from unstuck.agent.tactics.remedy import Advice, Remedy, authorize_retry
from unstuck.agent.verify.writes import may_write_by_get
from unstuck.core.language import lexicon
from unstuck.core.safety.gate import acts
from unstuck.core.safety.replies import OUTAGE_STATUSES, Outcome
from unstuck.core.trace import Symptom

_BACKOFF = (0.0, 0.5, 1.5, 3.0, 5.0, 8.0, 12.0)


async def refresh(scene: Scene, advice: Advice) -> Remedy | None:
    world, progress, view, dispatch = scene.world, scene.progress, scene.progress.view, scene.progress.dispatch
    pending = dispatch and dispatch.verdict.outcome is Outcome.PENDING
    if pending or advice.uses >= await _max_reloads(scene) or _should_click_again_first(scene, advice):
        return None
    failed = world.session.network.failed_reads()
    demanded = max([view.retry_after or 0.0, *(each.retry_after or 0.0 for each in failed)])
    pause = max(demanded + 0.05 * bool(demanded), _BACKOFF[advice.uses])
    if demanded > world.policy.longest_retry_after or pause - demanded > advice.seconds_left:
        progress.withhold(f"the site asks for a pause of {demanded:.0f} s" if demanded else "no time is left to reload")
        return None
    routed = _is_routed(scene) and not advice.uses
    # A form that only reads is filled in and sent again, since its reply has no address to load.
    was_read_by_post = view.posted and not progress.wrote and view.doc != world.history.checkpoint.doc
    if dispatch and _led_elsewhere(scene, routed=routed) and not was_read_by_post:
        return await _reload_destination(scene, pause, demanded)
    return await _reload_checkpoint(scene, pause, demanded, routed=routed)


async def _reload_checkpoint(scene: Scene, pause: float, demanded: float, *, routed: bool) -> Remedy | None:
    """Has the planner load the page again and replay what was done on it."""
    world, progress = scene.world, scene.progress
    if progress.wrote or (not progress.dispatch and may_act(world, progress, world.history.checkpoint.url)):
        return None
    if not authorize_retry(world, progress):
        return None
    if routed:
        world.history.follow(Arrival("", progress.view.url))
    await asyncio.sleep(pause)
    return Remedy(f"{_waited(pause)}load the page again", gives_up=(world.history.checkpoint.fact,), demanded=demanded)


async def _reload_destination(scene: Scene, pause: float, demanded: float) -> Remedy | None:
    """Repeats only the page load that the action led to, and not the action."""
    world, progress, view = scene.world, scene.progress, scene.progress.view
    url = world.session.network.awaited_address() or view.url
    if (view.posted and url == view.url) or url in world.session.firewall.once_only_urls:
        return None
    throttled = view.status == 429 or bool(demanded)
    if not throttled and not progress.wrote and (objection := _risk_of_loading(scene, url)):
        progress.withhold(objection)
        return None
    await asyncio.sleep(pause)
    progress.note_reload()
    if not progress.wrote:
        world.session.dialogs.clear()
    await world.load(url)
    return Remedy(f"{_waited(pause)}load {urlsplit(url).path} again", demanded=demanded)


def _waited(pause: float) -> str:
    return f"wait {pause:.1f} s, then " if pause else ""


def _should_click_again_first(scene: Scene, advice: Advice) -> bool:
    progress, dispatch = scene.progress, scene.progress.dispatch
    if not dispatch or not progress.traits.clicks or not progress.on_same_page:
        return False
    network = scene.world.session.network
    own_read_failed = any(each in network.since(dispatch.mark) for each in network.failed_reads())
    return own_read_failed and scene.trouble.symptom is Symptom.ERROR_PAGE and "click_again" not in advice.tried


def _led_elsewhere(scene: Scene, *, routed: bool) -> bool:
    progress, view = scene.progress, scene.progress.view
    first = progress.earlier[0] if progress.earlier else progress.made
    loading = bool(scene.world.session.network.awaited_address())
    return (
        progress.traits.navigates or loading or not progress.on_same_page or (routed and view.url != first.before.url)
    )


def _is_routed(scene: Scene) -> bool:
    """Whether a single-page app reached another URL by links alone, so that the URL holds all its state."""
    checkpoint, view = scene.world.history.checkpoint, scene.progress.view
    return (
        view.doc == checkpoint.doc
        and view.url != checkpoint.url
        and not checkpoint.sent
        and all(action.element.href for action in checkpoint.actions)
    )


def _risk_of_loading(scene: Scene, url: str) -> str | None:
    progress = scene.progress
    if progress.step.repeatable:
        return None
    if progress.dispatch and may_write_by_get(scene.world, progress):
        return f"loading {urlsplit(url).path} may itself change something"
    return risk_of_loading(scene.world, progress, url)


async def _max_reloads(scene: Scene) -> int:
    view, progress = scene.progress.view, scene.progress
    if view.failure or view.status in OUTAGE_STATUSES:
        return len(_BACKOFF)
    if await signs_of_error(scene):
        return 1 if 400 <= view.status < 500 else 3
    if await signs_of_stalling(scene):
        return 2
    checkpoint = scene.world.history.checkpoint
    if checkpoint.posted or any(each.traits.finds == "upload" for each in checkpoint.sent):
        return 0
    is_out_of_reach = scene.trouble.symptom in (Symptom.COVERED, Symptom.MISSING, Symptom.HIDDEN)
    if is_out_of_reach and _ends_by_reload(await scene.blocker(), view.url):
        return 1
    # A page that looks healthy is reloaded once, and never to make a condition true or to bypass a dialog.
    may_help = scene.trouble.symptom in (Symptom.MISSING, Symptom.DISABLED, Symptom.NO_EFFECT) and progress.step.target
    return int(bool(may_help) and not (progress.dispatch and acts(progress.name) and progress.dispatch.handlers))


def _ends_by_reload(blocker: Blocker | None, url: str) -> bool:
    """It is a bare sheet, or all that it offers is to load the page again."""
    if not blocker or not blocker.controls:
        return bool(blocker and not blocker.text)
    offers = (each.href == url or lexicon.is_just(each.name, "retry") for each in blocker.controls)
    return all(offers) and not blocker.opened_by_task


async def retreat(scene: Scene, advice: Advice) -> Remedy | None:
    history, progress = scene.world.history, scene.progress
    if "refresh" not in advice.tried or progress.traits.navigates or progress.goal.replays or progress.view.retry_after:
        return None
    if not (await signs_of_error(scene) or await signs_of_stalling(scene)):
        return None
    if progress.dispatch:
        only_navigated = not progress.on_same_page and not progress.wrote
        went_back = (
            only_navigated and not _risk_of_loading(scene, progress.view.url) and authorize_retry(scene.world, progress)
        )
    else:
        went_back = history.step_back()
    if not went_back:
        return None
    checkpoint = history.checkpoint
    return Remedy(f"go back to {urlsplit(checkpoint.url).path} and retry from there", gives_up=(checkpoint.fact,))
