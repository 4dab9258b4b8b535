"""Steps that only read: conditions, data, and the read-only place that confirms a write."""

from __future__ import annotations

import asyncio
import contextlib
import re
from typing import Any

from playwright.async_api import Error

from unstuck.agent.browser.session import Interrupted
from unstuck.agent.goal import Goal, Trouble
from unstuck.agent.verify import inspection
from unstuck.agent.view import View
from unstuck.agent.world import World
from unstuck.core.element import Element
from unstuck.core.language import lexicon
from unstuck.core.language.words import count_whole
from unstuck.core.task import Condition, Confirm, Step
from unstuck.core.trace import Symptom

_MOST_SCROLLS = 5000


async def holds(world: World, condition: Condition, view: View) -> bool:
    """`view` must have been taken with the condition."""
    return (
        (not condition.text or view.text_count > 0)
        and (not condition.gone or view.gone_count == 0)
        and (not condition.url or condition.url in view.url)
        and (not condition.title or condition.title.casefold() in view.title.casefold())
        and (not condition.visible or await world.is_visible(condition.visible))
        and (not condition.alert or any(condition.alert in each.text for each in world.session.dialogs))
        and len(set(condition.same)) < 2
        and (not (condition.element or condition.has) or await inspection.has(world, condition))
        and (not condition.script or await inspection.is_true(world, condition.script))
        and not (condition.unless and await holds(world, condition.unless, await world.look(condition.unless)))
        and (not condition.awaited or await condition.awaited.has_come())
    )


async def extract(world: World, goal: Goal, element: Element) -> Trouble | None:
    step = goal.step
    items = await (_scroll_through(world, step, element) if step.scrolling else _items(world, step, element))
    if isinstance(items, Trouble):
        return items
    if items is None:
        return Trouble(
            Symptom.MISSING, f"{element} is not a table" if step.shape == "table" else f"{element} was redrawn"
        )
    values: list[Any] = [dict(item["value"]) if step.shape == "table" else item["value"] for item in items]
    if step.shape == "from" and lexicon.is_just(values[0], "loading"):
        return Trouble(Symptom.BUSY, f'{step.target} still says "{values[0]}"')
    if step.match and step.shape != "table":
        found = [match for value in values if (match := re.search(step.match, value))]
        if not found:
            return Trouble(Symptom.UNMET, f'"{values[0][:120]}" does not match {step.match}')
        values = [match[1 if match.re.groups else 0] or "" for match in found]
    goal.value = values[0] if step.shape == "from" else values
    return None


async def _items(world: World, step: Step, element: Element) -> list[dict[str, Any]] | None:
    assert step.target
    options: dict[str, Any] = {
        "target": step.target.query,
        "shape": step.shape,
        "ref": element.ref,
        "scrolling": step.scrolling,
    }
    if step.shape != "all":
        items: list[dict[str, Any]] | None = await world.session.call(element.frame, "extract", **options)
        return items
    found = await world.session.call_all("extract", **options)
    return [item for frame, items in found if frame == element.frame or world.is_ours(frame) for item in items] or None


async def _scroll_through(world: World, step: Step, element: Element) -> list[dict[str, Any]] | Trouble | None:
    """Collects a list that draws only what is in view, or grows as its end comes near."""
    seen: dict[tuple[int, str], dict[str, Any]] = {}
    nodes: set[tuple[int, str]] = set()
    url, at_end, mark = element.ref, False, world.session.network.count
    for _ in range(_MOST_SCROLLS):
        count = len(seen)
        for item in await _items(world, step, element) or ():
            text, url = repr(item["value"]), item["ref"]
            # The same text is the same item if it is in the same node, even after a shift, or at the same place.
            if (url, text) not in nodes and all((item["at"] + off, text) not in seen for off in range(-3, 4)):
                seen[item["at"], text] = item
            nodes.add((url, text))
        if at_end and len(seen) == count:
            failed = [e for e in world.session.network.since(mark) if e.kind == "read" and (e.status >= 400 or e.error)]
            if failed:
                return Trouble(
                    Symptom.ERROR_PAGE, f"the list is cut short: {failed[-1].endpoint} failed", definite=True
                )
            return list(seen.values()) or None
        at_end = not await world.session.call(element.frame, "scrollPage", ref=url, how="down")
        await world.settled(world.policy.step_timeout, timers=2000 if at_end else 300)
    return Trouble(Symptom.LOOP, f"the list had not ended after {_MOST_SCROLLS} screens", definite=True)


async def read_confirmation(world: World, confirm: Confirm) -> tuple[int, str] | None:
    """How often the place shows the words, and its whole text. None when the place itself cannot be read."""
    session = world.session
    current, opened = session.page, session.tabs_opened
    session.switch_to(tab := await session.context.new_page())
    try:
        await world.load(confirm.at)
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
