"""`--keep-login`: saves a login between runs, in a file that only the user can read."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from unstuck.agent.browser.session import Interrupted, Unresponsive
from unstuck.agent.history import Arrival, Login, ReplayableAction
from unstuck.agent.progress import Progress
from unstuck.agent.verbs import traits_of
from unstuck.agent.world import World
from unstuck.core.errors import SetupError, TaskError
from unstuck.core.files import read_json, write_json
from unstuck.core.language import lexicon
from unstuck.core.task import Step
from unstuck.engine.step_ids import digest
from unstuck.runs.record import Record
from unstuck.tasks.variables import expand_step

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

    @property
    def was_used(self) -> bool:
        return bool(self._skipped)

    async def stands_in_for(self, world: World, names: Mapping[str, object], progress: Progress) -> bool:
        """Whether the step is part of a login that is still valid. It is then skipped, and kept for replay."""
        paths, goal = self._kept.get("paths", []), progress.goal
        if paths[len(self._skipped) : len(self._skipped) + 1] != [goal.path] or world.history.login:
            return False
        if not self._skipped and not await self._is_signed_in(world, names, progress, len(paths)):
            return False
        self._skipped.append(ReplayableAction(goal.step, progress.traits, goal.path, memory_key=goal.key, row=goal.row))
        if len(self._skipped) == len(paths):
            world.history.login = Login(self._kept["start"], self._kept["url"], tuple(self._skipped))
        return True

    async def _is_signed_in(self, world: World, names: Mapping[str, object], progress: Progress, count: int) -> bool:
        with contextlib.suppress(TaskError, Interrupted, Unresponsive):
            steps = [progress.step, *(expand_step(step, names) for step in progress.upcoming[: count - 1])]
            if _account(steps) != self._kept["account"]:
                # The saved cookies belong to another account.
                await world.session.renew(keep_state=False)
                await world.load(self._kept["start"])
                world.history.follow(Arrival.at(await world.settled()))
                return False
            view = await world.settled(world.policy.busy_patience, timers=1000)
            login_target = await world.shown(progress.step.target, progress.traits.finds)
            return not (view.asks_for_password or view.error or login_target or view.size < 3)
        return False

    async def save(self, world: World, record: Record) -> None:
        if not self._path:
            return
        login, session = world.history.login, world.session
        kept = {**self._kept, "format": FORMAT, "version": VERSION}
        if login:
            steps = [action.step for action in login.actions]
            kept |= {
                "start": login.start,
                "url": login.url,
                "paths": [action.key for action in login.actions],
                "account": _account(steps),
            }
        try:
            write_json(self._path, {**kept, "state": await session.bounded(session.saved_state())})
        except (Interrupted, Unresponsive, OSError) as error:
            record.add("note", text=f"The login could not be kept in {self._path}: {error}")


def _account(steps: list[Step]) -> str:
    named = [
        step.value
        for step in steps[:6]
        if traits_of(step.verb).fills and not lexicon.says(str(step.target), "password")
    ]
    return digest(json.dumps(named[:1]), 8)
