"""Reloading, retreating and clearing the site's state. None of them re-posts."""

from __future__ import annotations

import asyncio
from urllib.parse import urlsplit

from unstuck.agent.history import SIGNED_IN, Arrival
from unstuck.agent.page_health import signs_of_error, signs_of_stalling
from unstuck.agent.scene import Scene
from unstuck.agent.tactics.remedy import Advice, Remedy, authorize_retry
from unstuck.agent.verify.writes import may_write_by_get
from unstuck.core.safety.gate import acts
from unstuck.core.safety.replies import OUTAGE_STATUSES, Outcome
from unstuck.core.trace import Symptom

_BACKOFF = (0.0, 0.5, 1.5, 3.0, 5.0, 8.0, 12.0)


async def refresh(scene: Scene, advice: Advice) -> Remedy | None:
    world, progress, view, dispatch = scene.world, scene.progress, scene.progress.view, scene.progress.dispatch
    pending = dispatch and dispatch.verdict.outcome is Outcome.PENDING
    if pending or advice.uses >= await _refreshes_warranted(scene) or _another_click_is_gentler(scene, advice):
        return None
    failed = world.session.network.failed_reads()
    demanded = max([view.retry_after or 0.0, *(each.retry_after or 0.0 for each in failed)])
    pause = max(demanded + 0.05 * bool(demanded), _BACKOFF[advice.uses])
    if demanded > world.policy.longest_retry_after or pause - demanded > advice.seconds_left:
        progress.withhold(f"the site asks for a pause of {demanded:.0f} s" if demanded else "no time is left to reload")
        return None
    waited, routed = f"wait {pause:.1f} s, then " if pause else "", _is_routed(scene) and not advice.uses
    if not dispatch or not _led_elsewhere(scene, routed=routed):
        if (dispatch and dispatch.wrote) or not authorize_retry(world, progress):
            return None
        if routed:
            world.history.follow(Arrival("", view.url))
        await asyncio.sleep(pause)
        return Remedy(f"{waited}load the page again", gives_up=(world.history.checkpoint.fact,), demanded=demanded)
    # The action has been made and stays made. Only the read that it led to is repeated.
    url = world.session.network.awaited_address() or view.url
    if view.posted and url == view.url:
        return None
    turned_away = view.status == 429 or bool(demanded)
    if not turned_away and not dispatch.wrote and (objection := _risk_of_loading(scene, url)):
        progress.withhold(objection)
        return None
    await asyncio.sleep(pause)
    progress.note_reload()
    await world.load(url)
    return Remedy(f"{waited}load {urlsplit(url).path} again", demanded=demanded)


def _another_click_is_gentler(scene: Scene, advice: Advice) -> bool:
    progress, dispatch = scene.progress, scene.progress.dispatch
    if not dispatch or not progress.traits.clicks or progress.view.doc != dispatch.before.doc:
        return False
    network = scene.world.session.network
    own_read_failed = any(each in network.since(dispatch.mark) for each in network.failed_reads())
    return own_read_failed and scene.trouble.symptom is Symptom.ERROR_PAGE and "click_again" not in advice.tried


def _led_elsewhere(scene: Scene, *, routed: bool) -> bool:
    progress, view = scene.progress, scene.progress.view
    assert progress.dispatch
    first = progress.earlier[0] if progress.earlier else progress.dispatch
    before, loading = progress.dispatch.before, bool(scene.world.session.network.awaited_address())
    return progress.traits.navigates or loading or view.doc != before.doc or (routed and view.url != first.before.url)


def _is_routed(scene: Scene) -> bool:
    """A single-page app got to another address by links alone, so that address holds all its state."""
    checkpoint, view = scene.world.history.checkpoint, scene.progress.view
    return (
        view.doc == checkpoint.doc
        and view.url != checkpoint.url
        and all(action.element.href for action in checkpoint.actions)
    )


def _risk_of_loading(scene: Scene, url: str) -> str | None:
    progress = scene.progress
    if progress.step.repeatable:
        return None
    if progress.dispatch and may_write_by_get(scene.world, progress):
        return f"loading {urlsplit(url).path} may itself change something"
    return scene.world.gate.check_visit(url)


async def _refreshes_warranted(scene: Scene) -> int:
    view, progress = scene.progress.view, scene.progress
    if view.failure or view.status in OUTAGE_STATUSES:
        return len(_BACKOFF)
    if await signs_of_error(scene):
        return 1 if 400 <= view.status < 500 else 3
    if await signs_of_stalling(scene):
        return 2
    if scene.trouble.symptom is Symptom.COVERED:
        blocker = await scene.blocker()
        return int(
            bool(blocker and not blocker.controls and not blocker.text) and not scene.world.history.checkpoint.posted
        )
    # A page that looks well is reloaded once, and never to make a condition true or to slip past a dialog.
    plain = scene.trouble.symptom in (Symptom.MISSING, Symptom.DISABLED, Symptom.NO_EFFECT) and progress.step.target
    return int(
        bool(plain)
        and not scene.world.history.checkpoint.posted
        and not (progress.dispatch and acts(progress.name) and progress.dispatch.handlers)
    )


async def retreat(scene: Scene, advice: Advice) -> Remedy | None:
    history, progress = scene.world.history, scene.progress
    if "refresh" not in advice.tried or progress.traits.navigates or progress.goal.replays or progress.view.retry_after:
        return None
    if not (await signs_of_error(scene) or await signs_of_stalling(scene)):
        return None
    if progress.dispatch:
        went_back = progress.view.doc != progress.dispatch.before.doc and not progress.dispatch.wrote
        went_back = (
            went_back and not _risk_of_loading(scene, progress.view.url) and authorize_retry(scene.world, progress)
        )
    else:
        went_back = history.step_back()
    return (
        Remedy(
            f"go back to {urlsplit(history.checkpoint.url).path} and come again", gives_up=(history.checkpoint.fact,)
        )
        if went_back
        else None
    )


async def clear_state(scene: Scene, advice: Advice) -> Remedy | None:
    """First what the site stored in the browser, then its cookies too."""
    world, progress, session = scene.world, scene.progress, scene.world.session
    passing = progress.view.status in (*OUTAGE_STATUSES, 404, 410) or (
        progress.view.failure and "REDIRECTS" not in progress.view.failure
    )
    if (
        passing
        or ("refresh" not in advice.tried and not advice.params)
        or (progress.dispatch and progress.dispatch.wrote)
    ):
        return None
    if not (await signs_of_error(scene) or await signs_of_stalling(scene)):
        return None
    state = await session.bounded(session.context.storage_state())
    cookies_too = bool(advice.uses or not state["origins"] or advice.params.get("cookies"))
    if (cookies_too and not state["cookies"] and advice.uses) or not authorize_retry(world, progress):
        return None
    old = await session.renew(
        keep_state=False, state=None if cookies_too else {"cookies": state["cookies"], "origins": []}
    )

    async def restore() -> None:
        await session.renew(keep_state=False, state=old)

    what = "cookies and storage" if cookies_too else "storage"
    gives_up = (world.history.checkpoint.fact, *((SIGNED_IN,) if cookies_too else ()))
    return Remedy(f"clear the site's {what}", {"cookies": cookies_too}, gives_up=gives_up, undo=restore)
