"""The one look at the page that comes before a script's action.

After a field has been set, the next action's look also brings back the one that the page took as the value went in.
That saves the field a round trip of its own.
"""

from __future__ import annotations

import contextlib
import time
from typing import Any

from unstuck.agent.progress import Progress
from unstuck.agent.verbs import ACTIONS
from unstuck.agent.view import View
from unstuck.agent.world import World
from unstuck.scripts.calls import Action
from unstuck.scripts.finder import Unguardable

# Seconds for which a look that was taken ahead stands for the page.
_FRESH = 0.05


async def sight(world: World, progress: Progress, action: Action) -> list[tuple[int, Any]]:
    """Each frame's reply from `sight` in adopt.js."""
    taken_at, replies = action.sighted or (0.0, [])
    action.sighted = None
    return replies if time.monotonic() - taken_at < _FRESH else await _ask(world, progress, action)


async def sight_ahead(world: World, progress: Progress, action: Action, earlier: Progress) -> View | None:
    """Looks for `action` while the `earlier` step is open. Returns the page as that step's input left it."""
    with contextlib.suppress(Unguardable):
        replies = await _ask(world, progress, action, earlier.goal.path)
        if kept := replies[0][1].get("kept"):
            action.sighted = time.monotonic(), replies
            return world.view_of([kept])
    return None


async def _ask(world: World, progress: Progress, action: Action, *open_keys: str) -> list[tuple[int, Any]]:
    assert action.finder
    look, start = world.look_options(None, *open_keys), ACTIONS[progress.step.verb](world, progress).start_ahead()
    action.is_read_back_later = bool(start) and action.name in ("fill", "select_option")
    options = {
        "verb": progress.traits.finds,
        "checked": action.wanted_state,
        "start": start,
        "ahead": bool(open_keys),
        "afterInput": action.is_read_back_later and {"keys": [*look["keys"], progress.goal.path]},
    }
    return await action.finder.sight(world.session, options, look)
