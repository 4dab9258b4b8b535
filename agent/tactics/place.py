"""Tactics for a run that lost its page, form values or login. They retract beliefs, and the planner restores them."""

from __future__ import annotations

from unstuck.agent.history import SIGNED_IN, Arrival, ReplayableAction
from unstuck.agent.loading import risk_of_loading
from unstuck.agent.page_health import signs_of_lapsed_login
from unstuck.agent.progress import Progress
from unstuck.agent.scene import Scene
from unstuck.agent.tactics.remedy import Advice, Remedy, authorize_retry
from unstuck.agent.verify.writes import awaits_confirm, may_write_by_get
from unstuck.agent.world import World
from unstuck.core.language import lexicon
from unstuck.core.safety.gate import acts
from unstuck.core.safety.replies import Outcome


def undone_action(scene: Scene) -> ReplayableAction | None:
    """The last click or hover, if it wrote nothing and the page looks as it did before it."""
    progress = scene.progress
    action = next(reversed(scene.world.history.before(progress.goal.replays)), None)
    # A click that opened a stream or a worker may have started a job there.
    if not action or progress.dispatch or action.predates_write or action.stored or progress.view.tally["opened"]:
        return None
    had_no_effect = (action.traits.clicks or action.traits.hovers) and action.digest_before == progress.view.digest
    return action if had_no_effect and not lexicon.says(action.element.name, "destructive", "paying") else None


async def redo_previous(scene: Scene, advice: Advice) -> Remedy | None:
    action = undone_action(scene)
    return Remedy(f"{action.step} again", gives_up=(action.fact,)) if action else None


async def restore_values(scene: Scene, advice: Advice) -> Remedy | None:
    history, view = scene.world.history, scene.progress.view
    if not (lost := history.lost(view, scene.progress.goal.replays)):
        return None
    if view.doc != history.checkpoint.doc:
        return Remedy("go back, and enter the values again", gives_up=(history.checkpoint.fact,))
    names = ", ".join(str(action.element) for action in lost[:3])
    return Remedy(f"restore {names}", gives_up=tuple(action.fact for action in lost))


async def restart_browser(scene: Scene, advice: Advice) -> Remedy | None:
    world, progress, dispatch = scene.world, scene.progress, scene.progress.dispatch
    arrived = world.session.network.last_address(dispatch.mark) if dispatch else ""
    # A page that hung after a click on Save or the like may have sent a request that was never reported.
    if dispatch and acts(progress.name) and not dispatch.wrote and not arrived and not progress.step.repeatable:
        progress.note_unseen_write()
    world.session.be_more_patient()
    kept = await world.session.renew() is not None
    if dispatch and not authorize_retry(world, progress):
        progress.note_reload()
        await world.load(arrived or world.history.checkpoint.url)
        return Remedy("restart the browser")
    return Remedy("restart the browser", gives_up=(world.history.checkpoint.fact, *(() if kept else (SIGNED_IN,))))


async def sign_in(scene: Scene, advice: Advice) -> Remedy | None:
    world, progress, dispatch = scene.world, scene.progress, scene.progress.dispatch
    if not await signs_of_lapsed_login(scene):
        return None
    if dispatch and (dispatch.verdict.outcome in (Outcome.ACCEPTED, Outcome.UNKNOWN) or awaits_confirm(progress)):
        # The write is not sent again yet. Once signed in, the page that it led to or its `confirm` may show it.
        if address := _page_after_write(world, progress):
            world.history.follow(Arrival("", address))
        progress.note_reload()
    elif address := _link_out_of_reply(world, progress):
        world.history.follow(Arrival("", address))
        progress.note_reload()
    elif not authorize_retry(world, progress):
        return None
    return Remedy(
        "sign in again by the task's own steps, and return", gives_up=(SIGNED_IN, world.history.checkpoint.fact)
    )


def _link_out_of_reply(world: World, progress: Progress) -> str:
    """The reply to a POST cannot be loaded again, but the address of the link that was followed from it can."""
    link = progress.dispatch and progress.dispatch.element
    if not (link and link.leads_away and world.history.checkpoint.posted) or progress.wrote:
        return ""
    first = next((each for each in world.session.network.since(progress.made.mark) if each.document), None)
    # With another page on the way, the link may have acted before the login was asked for.
    is_turned_away = first and first.url == link.href and progress.view.url in (first.url, first.location)
    may_act = may_write_by_get(world, progress) or risk_of_loading(world, progress, link.href)
    return link.href if is_turned_away and not may_act else ""


def _page_after_write(world: World, progress: Progress) -> str:
    """Where to go after signing in. Nothing stands for the form, which a resend would need."""
    dispatch = progress.made
    writes = [each for each in world.session.network.since(dispatch.mark) if each.kind == "write"]
    location = writes[-1].location if writes else ""
    if dispatch.verdict.outcome is Outcome.ACCEPTED:
        return location or world.history.checkpoint.url
    is_login = location in ("", progress.view.url) or any(each.is_login_page for each in writes[-1].chain[:2])
    return "" if is_login or awaits_confirm(progress) or not world.gate.may_visit(location) else location
