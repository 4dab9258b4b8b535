"""A login kept between runs, on request, in a file that only the user can read."""

from __future__ import annotations

import contextlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unstuck.agent.browser.session import Interrupted, Unresponsive
from unstuck.agent.goal import Goal
from unstuck.agent.history import Arrival, Login, ReplayableAction
from unstuck.core.element import Element
from unstuck.core.errors import SetupError, TaskError
from unstuck.core.files import read_json, write_json
from unstuck.core.language import lexicon
from unstuck.core.task import Step
from unstuck.engine.step_ids import digest
from unstuck.tasks.variables import expand_step

if TYPE_CHECKING:
    from unstuck.engine.run import Run

FORMAT, VERSION = "unstuck-login", 1


class KeptLogin:
    def __init__(self, path: str | Path | None) -> None:
        self._path = Path(path).expanduser() if path else None
        self._kept: dict[str, Any] = {}
        self._skipped: list[ReplayableAction] = []
        if self._path and self._path.exists() and self._path.stat().st_size:
            self._kept = read_json(self._path) or {}
            if self._kept.get("format") != FORMAT or self._kept.get("version") != VERSION or "state" not in self._kept:
                fix = "It was left as it is. Give --keep-login a new file."
                raise SetupError("this is not a login that this release of unstuck kept", fix, self._path)

    @property
    def state(self) -> Any:
        return self._kept.get("state")

    async def stands_in_for(self, run: Run, goal: Goal) -> bool:
        """Whether the goal is a step of a login that is still good. Its steps are noted, for when it lapses."""
        paths, world = self._kept.get("paths", []), run.world
        if paths[len(self._skipped) : len(self._skipped) + 1] != [goal.path] or world.history.login:
            return False
        if not self._skipped and not await self._is_signed_in(run, goal, len(paths)):
            return False
        self._skipped.append(ReplayableAction(goal.step, goal.path, Element(), "", goal.key, goal.row))
        if len(self._skipped) == len(paths):
            world.history.login = Login(self._kept["start"], self._kept["url"], tuple(self._skipped))
        return True

    async def _is_signed_in(self, run: Run, goal: Goal, count: int) -> bool:
        world = run.world
        with contextlib.suppress(TaskError, Interrupted, Unresponsive):
            steps = [goal.step, *(expand_step(step, run.names) for step in goal.upcoming[: count - 1])]
            if _account(steps) != self._kept["account"]:
                # These are the cookies of someone else.
                await world.session.renew(keep_state=False)
                await world.load(self._kept["start"])
                world.history.follow(Arrival.at(await world.settled()))
                return False
            view = await world.settled(world.policy.busy_patience, timers=1000)
            offered = goal.step.target and (await world.find(goal.step.target, goal.step.verb))[0]
            return not (view.asks_for_password or view.error or offered or view.size < 3)
        return False

    async def save(self, run: Run) -> None:
        if not self._path:
            return
        login, session = run.world.history.login, run.world.session
        kept = {**self._kept, "format": FORMAT, "version": VERSION}
        if login:
            steps = [move.step for move in login.actions]
            kept |= {
                "start": login.start,
                "url": login.url,
                "paths": [move.key for move in login.actions],
                "account": _account(steps),
            }
        try:
            write_json(self._path, {**kept, "state": await session.bounded(session.saved_state())})
        except (Interrupted, Unresponsive, OSError) as error:
            run.record.add("note", text=f"The login could not be kept in {self._path}: {error}")


def _account(steps: list[Step]) -> str:
    named = [step.value for step in steps[:6] if step.verb == "fill" and not lexicon.says(str(step.target), "password")]
    return digest(json.dumps(named[:1]), 8)
