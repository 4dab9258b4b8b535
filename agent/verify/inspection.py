"""Reads an element's properties, and runs the task's own JavaScript."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Sequence
from typing import Any

from playwright.async_api import Error

from unstuck.agent.browser.session import Interrupted, page_moved_on
from unstuck.agent.world import World
from unstuck.core.task import VALUES_END, Condition, Target
from unstuck.core.values import meets_count


class ScriptFailed(Exception):
    pass


async def read(world: World, target: Target | None, names: Sequence[str]) -> dict[str, str | None]:
    """The number of matches as `count`, and each named property of the first match, or None if it has none."""
    session = world.session
    options: dict[str, Any] = {"target": target and target.query, "names": names}
    if target and world.frame:
        if not (frame := await session.frame_at(world.frame)):
            raise Interrupted("its frame is not there")
        found = [await session.call(frame, "inspect", **options)]
    else:
        found = [each for frame, each in await session.call_all("inspect", **options) if world.is_ours(frame)]
    readings: dict[str, str | None] = next((each for each in found if each["count"] != "0"), {"count": "0"})
    return readings


async def has(world: World, condition: Condition) -> bool:
    wanted = {"count": ">=1", **dict(condition.has)}
    found = await read(world, condition.element, list(wanted))
    return all(_agrees(name, value, found.get(name)) for name, value in wanted.items())


def _agrees(name: str, wanted: str, found: str | None) -> bool:
    if found is None:
        return False
    if name == "count":
        return meets_count(int(found), wanted)
    return wanted.split() == found.split() if name in ("text", "option", "title") else wanted == found


async def run(world: World, body: str, seconds: float) -> Any:
    """What the body of an async function returns, as JSON would carry it."""
    if not (frame := await world.session.frame_at(world.frame)):
        raise Interrupted("its frame is not there")
    code = f"async () => JSON.stringify(await (async () => {{\n{body}\n}})() ?? null) ?? 'null'"
    try:
        return json.loads(await asyncio.wait_for(frame.evaluate(code), seconds))
    except TimeoutError:
        raise ScriptFailed(f"the script gave no result in {seconds:g} s") from None
    except Error as error:
        if page_moved_on(error):
            raise Interrupted from None
        raise ScriptFailed(f"the script threw {error.message.splitlines()[0].partition(': ')[2]}") from None


async def is_true(world: World, expression: str) -> bool:
    """An expression that throws raises ScriptFailed, so that an error never picks a branch."""
    values, end, expression = expression.rpartition(VALUES_END)
    body = f"{values}{end}return Boolean(await ({expression.rstrip().rstrip(';')}\n))"
    return bool(await run(world, body, world.policy.step_timeout))
