"""Whether a condition holds, and what the read-only page of a `confirm` shows."""

from __future__ import annotations

import asyncio
import contextlib
from urllib.parse import urljoin

from playwright.async_api import Error

from unstuck.agent.browser.session import Interrupted
from unstuck.agent.verify import inspection
from unstuck.agent.view import View
from unstuck.agent.world import World
from unstuck.core.comparisons import compare
from unstuck.core.language import lexicon
from unstuck.core.language.words import count_whole
from unstuck.core.task import Condition, Confirm


async def holds(world: World, condition: Condition, view: View) -> bool:
    """`view` must have been taken with the condition."""
    return (
        _holds_in_view(condition, view)
        and (not condition.alert or any(condition.alert in each.text for each in world.session.dialogs))
        and await _holds_in_page(world, condition)
        and not (condition.unless and await holds_now(world, condition.unless))
        and (not condition.awaited or await condition.awaited.has_come())
    )


async def holds_now(world: World, condition: Condition | None) -> bool:
    return bool(condition and await holds(world, condition, await world.look(condition)))


def _holds_in_view(condition: Condition, view: View) -> bool:
    return (
        (not condition.text or view.text_count > 0)
        and (not condition.gone or view.gone_count == 0)
        and (not condition.url or condition.url in view.url)
        and (not condition.title or condition.title.casefold() in view.title.casefold())
        and len(set(condition.same)) < 2
        and (not condition.compare or compare(*condition.compare))
    )


async def _holds_in_page(world: World, condition: Condition) -> bool:
    """The parts that each cost a call into the page."""
    return (
        (not condition.visible or await world.is_visible(condition.visible))
        and (not (condition.element or condition.has) or await inspection.has(world, condition))
        and (not condition.script or await inspection.is_true(world, condition.script))
    )


async def read_confirmation(world: World, confirm: Confirm) -> tuple[int, str] | None:
    """How often the page shows the words, and its whole text. None when that page cannot be read."""
    session = world.session
    current, opened = session.page, session.tabs_opened
    session.switch_to(tab := await session.context.new_page())
    try:
        await world.load(urljoin(world.history.checkpoint.url, confirm.at))
        view = await world.settled(world.policy.busy_patience, timers=2000)
        if view.error or view.asks_for_password or view.busy or view.loading or view.url == "about:blank":
            return None
        text = "\n".join(text for _, text in await session.call_all("wholeText"))
        return None if lexicon.says(text[:300], "error_page") else (count_whole(confirm.text, text), text)
    except Interrupted:
        return None
    finally:
        with contextlib.suppress(Error, TimeoutError):
            await asyncio.wait_for(tab.close(), 3)
        session.network.abandon("its tab was closed", reads_only=True)
        session.switch_to(current)
        session.tabs_opened = opened
