"""Steps that change which tab or session the task is in."""

from __future__ import annotations

from playwright.async_api import Page

from unstuck.agent.browser.session import Session
from unstuck.agent.goal import Goal, Trouble
from unstuck.agent.history import Arrival
from unstuck.agent.world import World
from unstuck.core.trace import Symptom

VERBS = ("tab", "close_tab", "new_session")


async def change(world: World, goal: Goal) -> Trouble | None:
    session, step = world.session, goal.step
    if step.verb == "new_session":
        await session.renew(keep_state=False)
        world.history.login = None
    elif step.verb == "close_tab":
        closing = session.page
        if len(session.tabs) == 1:
            await session.context.new_page()
        await closing.close()
    elif tab := _named(session, step.value or ""):
        session.switch_to(tab)
    else:
        goal.view = await world.look()
        return Trouble(Symptom.UNMET, f"none of the {len(session.tabs)} open tabs is {step.value}")
    world.last, goal.view = None, await world.settled(world.policy.busy_patience)
    if goal.view.doc != world.history.checkpoint.doc:
        world.history.follow(Arrival.at(goal.view))
    if goal.view.url.startswith("http"):
        world.gate.admit(goal.view.url)
    return None


def _named(session: Session, name: str) -> Page | None:
    tabs = session.tabs_by_age
    if name.isascii() and name.isdigit():
        found = tabs[int(name) - 1 : int(name)]
    elif name == "newest":
        found = tabs[1:]
    else:
        found = [tab for tab in tabs if tab.url == name] or [tab for tab in tabs if name in tab.url]
    return found[-1] if found else None
