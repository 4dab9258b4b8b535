"""Remedies for a page in a bad state. Most only give up beliefs, and leave the way back to the planner."""

from __future__ import annotations

import asyncio
from urllib.parse import urlsplit

from unstuck.agent.act.verify import is_login
from unstuck.agent.goal import CLICKS
from unstuck.agent.journey import SIGNED_IN, Arrival, Move
from unstuck.agent.scene import Scene
from unstuck.agent.tactics.remedy import Advice, Remedy, withdraw
from unstuck.core import lexicon
from unstuck.core.gate import acts
from unstuck.core.trace import Symptom
from unstuck.core.writes import Fate

# Timers further off than this, in milliseconds, are session warnings and the like.
LONGEST_TIMER = 20_000
_BACKOFF = (0.0, 0.5, 1.5, 3.0, 5.0, 8.0, 12.0)
_PASSING = (429, 502, 503, 504)
_SHORT_PAGE = 1500


async def signs_of_stalling(scene: Scene) -> str:
    view = scene.goal.view
    if view.loading or scene.world.session.network.navigating:
        return "the page has not finished loading"
    survey = await scene.survey()
    lines = "\n".join(line for line in survey["text"].splitlines() if len(line) < 50)
    if said := lexicon.quote(lines, "loading"):
        return f'the page says "{said}"'
    return (
        "a spinner is showing"
        if survey["spinner"]
        else "the page is blank"
        if view.size < 3 and not survey["drawn"]
        else ""
    )


async def signs_of_error(scene: Scene) -> str:
    view, network = scene.goal.view, scene.world.session.network
    if scene.trouble.symptom is Symptom.ERROR_PAGE or view.error:
        return view.error or scene.trouble.seen
    lines = [line for line in (await scene.survey())["text"].splitlines() if len(line) < 120]
    if said := lexicon.quote("\n".join(view.notices if view.size > _SHORT_PAGE else lines), "error_page"):
        return f'the page says "{said}"'
    failed = network.failed_reads()
    return f"{failed[-1].endpoint} failed with {failed[-1].status or failed[-1].error}" if failed else ""


async def signs_of_lapsed_login(scene: Scene) -> str:
    world, goal = scene.world, scene.goal
    if not world.journey.login or is_login(world, goal):
        return ""
    if scene.trouble.symptom is Symptom.LOGIN_PAGE or (goal.dispatch and goal.dispatch.verdict.ground == "signed_out"):
        return scene.trouble.seen
    if any(exchange.status == 401 for exchange in world.session.network.failed_reads()):
        return "a request was answered with 401"
    blocker = await scene.blocker()
    text = blocker.text if blocker else (await scene.survey())["text"] if goal.view.size < _SHORT_PAGE else ""
    if said := lexicon.quote("\n".join([text, *goal.view.notices]), "signed_out"):
        return f'the page says "{said}"'
    names = [each.name for each in await scene.controls()]
    invites = any(lexicon.is_just(name, "sign_in") for name in names) and not goal.near_password
    return "the page offers to sign in" if invites and not any(lexicon.says(n, "sign_out") for n in names) else ""


def undone_move(scene: Scene) -> Move | None:
    """The last click, if it wrote nothing and the page is again, or still, as it was before it."""
    goal = scene.goal
    move = next(reversed(scene.world.journey.before(goal.replays)), None)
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
    journey, view = scene.world.journey, scene.goal.view
    if not (lost := journey.lost(view, scene.goal.replays)):
        return None
    if view.doc != journey.leg.doc:
        return Remedy("go back, and enter the values again", gives_up=(journey.leg.fact,))
    names = ", ".join(str(move.element) for move in lost[:3])
    return Remedy(f"restore {names}", gives_up=tuple(move.fact for move in lost))


async def refresh(scene: Scene, advice: Advice) -> Remedy | None:
    world, goal, view = scene.world, scene.goal, scene.goal.view
    if advice.uses >= await _refreshes_warranted(scene) or (
        goal.dispatch and goal.dispatch.verdict.fate is Fate.PENDING
    ):
        return None
    demanded = view.retry_after or 0.0
    pause = max(demanded + 0.05 * bool(demanded), _BACKOFF[advice.uses])
    if demanded > world.policy.longest_retry_after or pause - demanded > advice.seconds_left:
        goal.withhold(f"the site asks for a pause of {demanded:.0f} s" if demanded else "no time is left to reload")
        return None
    waited = f"wait {pause:.1f} s, then " if pause else ""
    dispatch = goal.dispatch
    if not dispatch or (view.doc == dispatch.before.doc and not dispatch.wrote and goal.step.verb != "goto"):
        if not withdraw(world, goal):
            return None
        await asyncio.sleep(pause)
        return Remedy(f"{waited}load the page again", gives_up=(world.journey.leg.fact,), demanded=demanded)
    # The action has been made and stays made. Only the read that it led to is repeated.
    url = world.session.network.awaited_address() or view.url
    if view.posted or (view.doc == dispatch.before.doc and goal.step.verb != "goto"):
        return None
    turned_away = view.status == 429 or bool(demanded)
    if not turned_away and not dispatch.wrote and (objection := _risk_of_loading(scene, url)):
        goal.withhold(objection)
        return None
    await asyncio.sleep(pause)
    dispatch.reloaded = True
    await world.load(url)
    return Remedy(f"{waited}load {urlsplit(url).path} again", demanded=demanded)


def _risk_of_loading(scene: Scene, url: str) -> str | None:
    goal = scene.goal
    if goal.step.repeatable:
        return None
    if goal.step.verb in CLICKS and lexicon.says(goal.name, "destructive", "paying") and "?" in url:
        return f"loading {urlsplit(url).path} may itself change something"
    return scene.world.gate.check_visit(url)


async def _refreshes_warranted(scene: Scene) -> int:
    view, goal = scene.goal.view, scene.goal
    if view.failure or view.status in _PASSING:
        return len(_BACKOFF)
    if await signs_of_error(scene):
        return 1 if 400 <= view.status < 500 else 3
    if await signs_of_stalling(scene):
        return 2
    # A page that looks well is reloaded once, and never to make a condition true or to slip past a dialog.
    plain = scene.trouble.symptom in (Symptom.MISSING, Symptom.DISABLED, Symptom.NO_EFFECT) and goal.step.target
    return int(
        bool(plain)
        and not scene.world.journey.leg.posted
        and not (goal.dispatch and acts(goal.name) and goal.dispatch.handlers)
    )


async def retreat(scene: Scene, advice: Advice) -> Remedy | None:
    journey, goal = scene.world.journey, scene.goal
    if "refresh" not in advice.tried or goal.step.verb == "goto" or goal.replays or goal.view.retry_after:
        return None
    if not (await signs_of_error(scene) or await signs_of_stalling(scene)):
        return None
    if goal.dispatch:
        went_back = goal.view.doc != goal.dispatch.before.doc and not goal.dispatch.wrote
        went_back = went_back and not _risk_of_loading(scene, goal.view.url) and withdraw(scene.world, goal)
    else:
        went_back = journey.step_back()
    return (
        Remedy(f"go back to {urlsplit(journey.leg.anchor).path} and come again", gives_up=(journey.leg.fact,))
        if went_back
        else None
    )


async def clear_state(scene: Scene, advice: Advice) -> Remedy | None:
    """First what the site stored in the browser, then its cookies too."""
    world, goal, session = scene.world, scene.goal, scene.world.session
    passing = goal.view.status in (*_PASSING, 404, 410) or (goal.view.failure and "REDIRECTS" not in goal.view.failure)
    if passing or ("refresh" not in advice.tried and not advice.params) or (goal.dispatch and goal.dispatch.wrote):
        return None
    if not (await signs_of_error(scene) or await signs_of_stalling(scene)):
        return None
    state = await session.bounded(session.context.storage_state())
    cookies_too = bool(advice.uses or not state["origins"] or advice.params.get("cookies"))
    if (cookies_too and not state["cookies"] and advice.uses) or not withdraw(world, goal):
        return None
    old = await session.renew(
        keep_state=False, state=None if cookies_too else {"cookies": state["cookies"], "origins": []}
    )

    async def restore() -> None:
        await session.renew(keep_state=False, state=old)

    what = "cookies and storage" if cookies_too else "storage"
    gives_up = (world.journey.leg.fact, *((SIGNED_IN,) if cookies_too else ()))
    return Remedy(f"clear the site's {what}", {"cookies": cookies_too}, gives_up=gives_up, undo=restore)


async def restart_browser(scene: Scene, advice: Advice) -> Remedy | None:
    world, goal = scene.world, scene.goal
    dispatch, arrived = goal.dispatch, world.session.network.last_address(goal.dispatch.mark) if goal.dispatch else ""
    # A page that hung under a click on an action may have sent something that was never reported.
    unsure = bool(dispatch and acts(goal.name) and not dispatch.wrote and not arrived and not goal.step.repeatable)
    if dispatch and unsure:
        dispatch.unseen_write = True
    kept = await world.session.renew() is not None
    if dispatch and not withdraw(world, goal):
        dispatch.reloaded = True
        await world.load(arrived or world.journey.leg.anchor)
        return Remedy("restart the browser")
    return Remedy("restart the browser", gives_up=(world.journey.leg.fact, *(() if kept else (SIGNED_IN,))))


async def sign_in(scene: Scene, advice: Advice) -> Remedy | None:
    world, goal, dispatch = scene.world, scene.goal, scene.goal.dispatch
    if not await signs_of_lapsed_login(scene):
        return None
    if dispatch and dispatch.verdict.fate is Fate.ACCEPTED:
        # The write went through, and the page after it wanted the login.
        writes = [each for each in world.session.network.since(dispatch.mark) if each.kind == "write"]
        world.journey.follow(Arrival("", writes[-1].location or world.journey.leg.anchor))
        dispatch.reloaded = True
    elif not withdraw(world, goal):
        return None
    return Remedy("sign in again by the task's own steps, and return", gives_up=(SIGNED_IN, world.journey.leg.fact))
