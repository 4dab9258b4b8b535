"""Remedies for a run that has lost its place. They give up beliefs, and leave the way back to the planner."""

from __future__ import annotations

from unstuck.agent.goal import CLICKS
from unstuck.agent.history import SIGNED_IN, Arrival, ReplayableAction
from unstuck.agent.page_health import signs_of_lapsed_login
from unstuck.agent.scene import Scene
from unstuck.agent.tactics.remedy import Advice, Remedy, authorize_retry
from unstuck.core.language import lexicon
from unstuck.core.safety.gate import acts
from unstuck.core.safety.replies import Fate


def undone_move(scene: Scene) -> ReplayableAction | None:
    """The last click, if it wrote nothing and the page is again, or still, as it was before it."""
    goal = scene.goal
    move = next(reversed(scene.world.history.before(goal.replays)), None)
    if not move or goal.dispatch or move.soft or move.stored or move.step.verb not in CLICKS | {"hover"}:
        return None
    return (
        move
        if move.digest_before == goal.view.digest and not lexicon.says(move.element.name, "destructive", "paying")
        else None
    )


async def redo_previous(scene: Scene, advice: Advice) -> Remedy | None:
    move = undone_move(scene)
    return Remedy(f"{move.step} again", gives_up=(move.fact,)) if move else None


async def restore_values(scene: Scene, advice: Advice) -> Remedy | None:
    history, view = scene.world.history, scene.goal.view
    if not (lost := history.lost(view, scene.goal.replays)):
        return None
    if view.doc != history.checkpoint.doc:
        return Remedy("go back, and enter the values again", gives_up=(history.checkpoint.fact,))
    names = ", ".join(str(move.element) for move in lost[:3])
    return Remedy(f"restore {names}", gives_up=tuple(move.fact for move in lost))


async def restart_browser(scene: Scene, advice: Advice) -> Remedy | None:
    world, goal = scene.world, scene.goal
    dispatch, arrived = goal.dispatch, world.session.network.last_address(goal.dispatch.mark) if goal.dispatch else ""
    # A page that hung under a click on an action may have sent something that was never reported.
    unsure = bool(dispatch and acts(goal.name) and not dispatch.wrote and not arrived and not goal.step.repeatable)
    if dispatch and unsure:
        dispatch.unseen_write = True
    world.session.be_more_patient()
    kept = await world.session.renew() is not None
    if dispatch and not authorize_retry(world, goal):
        dispatch.reloaded = True
        await world.load(arrived or world.history.checkpoint.url)
        return Remedy("restart the browser")
    return Remedy("restart the browser", gives_up=(world.history.checkpoint.fact, *(() if kept else (SIGNED_IN,))))


async def sign_in(scene: Scene, advice: Advice) -> Remedy | None:
    world, goal, dispatch = scene.world, scene.goal, scene.goal.dispatch
    if not await signs_of_lapsed_login(scene):
        return None
    if dispatch and dispatch.verdict.fate is Fate.ACCEPTED:
        # The write went through, and the page after it wanted the login.
        writes = [each for each in world.session.network.since(dispatch.mark) if each.kind == "write"]
        world.history.follow(Arrival("", writes[-1].location or world.history.checkpoint.url))
        dispatch.reloaded = True
    elif not authorize_retry(world, goal):
        return None
    return Remedy(
        "sign in again by the task's own steps, and return", gives_up=(SIGNED_IN, world.history.checkpoint.fact)
    )
