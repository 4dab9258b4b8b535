"""Clears what the browser has stored for a site. Cookies go only if a page fails with them and works without."""

from __future__ import annotations

from unstuck.agent.history import SIGNED_IN
from unstuck.agent.loading import risk_of_loading
from unstuck.agent.page_health import signs_of_error, signs_of_stalling
from unstuck.agent.scene import Scene
from unstuck.agent.tactics.remedy import Advice, Remedy, authorize_retry
from unstuck.agent.trouble import Trouble
from unstuck.core.safety.replies import OUTAGE_STATUSES
from unstuck.core.trace import Symptom


async def _state_may_be_at_fault(scene: Scene, advice: Advice) -> bool:
    progress, view = scene.progress, scene.progress.view
    # Of the network failures, only a redirect loop can come from a bad cookie.
    other_cause = view.status in (*OUTAGE_STATUSES, 404, 410) or (view.failure and "REDIRECTS" not in view.failure)
    if other_cause or ("refresh" not in advice.tried and not advice.params) or progress.wrote:
        return False
    return bool(await signs_of_error(scene) or await signs_of_stalling(scene))


async def clear_state(scene: Scene, advice: Advice) -> Remedy | None:
    """Clears the site's storage, and on a second try its cookies too, if they prove to be at fault."""
    world, progress, session = scene.world, scene.progress, scene.world.session
    if not await _state_may_be_at_fault(scene, advice):
        return None
    state = await session.bounded(session.context.storage_state())
    cookies_too = bool(advice.uses or advice.params.get("cookies"))
    if (cookies_too and not state["cookies"]) or not authorize_retry(world, progress):
        return None
    checkpoint, witness = world.history.checkpoint.fact, _page_to_test_cookies_on(scene)
    if cookies_too and not (witness and await _fails(scene, witness)):
        progress.withhold("the cookies are kept, as nothing shows them to be at fault")
        return Remedy("check whether the cookies are at fault", hopeful=False, gives_up=(checkpoint,))
    old = await session.renew(
        keep_state=False, state=None if cookies_too else {"cookies": state["cookies"], "origins": []}
    )

    async def restore() -> None:
        await session.renew(keep_state=False, state=old)

    if cookies_too and not await _works(scene, witness):
        await restore()
        progress.withhold("the cookies are kept, as the site is no better without them")
        return Remedy("check whether the cookies are at fault", hopeful=False, gives_up=(checkpoint,))
    what = "cookies and storage" if cookies_too else "storage"
    gives_up = (checkpoint, *((SIGNED_IN,) if cookies_too else ()))
    return Remedy(f"clear the site's {what}", {"cookies": cookies_too}, gives_up=gives_up, undo=restore)


def _page_to_test_cookies_on(scene: Scene) -> str:
    """A page to test them on. Without cookies, any page behind a login would seem mended by showing the login."""
    world, progress = scene.world, scene.progress
    if world.history.login:
        return world.history.login.url
    url = progress.view.url
    return url if url.startswith("http") and not (progress.view.posted or risk_of_loading(world, progress, url)) else ""


async def _is_broken(scene: Scene, url: str) -> bool:
    world = scene.world
    await world.load(url)
    scene.progress.note_view(await world.settled(world.policy.busy_patience, timers=1000))
    afresh = Scene(world, scene.progress, Trouble(Symptom.MISSING, ""))
    return bool(await signs_of_error(afresh) or await signs_of_stalling(afresh))


def _stayed_at(scene: Scene, url: str) -> bool:
    view = scene.progress.view
    return bool(view.failure) or view.url.partition("?")[0] == url.partition("?")[0]


async def _fails(scene: Scene, url: str) -> bool:
    """A login page that sends a signed-in user on to a broken page has itself worked."""
    return await _is_broken(scene, url) and _stayed_at(scene, url)


async def _works(scene: Scene, url: str) -> bool:
    if await _is_broken(scene, url):
        return False
    return bool(scene.world.history.login) or not scene.progress.view.passwords
