"""`--keep-login`: saves a login between runs, in a file that only the user can read."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from unstuck.agent.browser.session import Interrupted, Unresponsive
from unstuck.agent.history import Arrival, Login, ReplayableAction
from unstuck.agent.progress import Progress
from unstuck.agent.verbs import traits_of
from unstuck.agent.world import World
from unstuck.core.digest import digest
from unstuck.core.errors import SetupError, TaskError
from unstuck.core.files import read_json, write_json
from unstuck.core.items import within_item
from unstuck.core.language import lexicon
from unstuck.core.one_time_code import OneTimeCode
from unstuck.core.task import Step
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

    def has_next(self, world: World, progress: Progress) -> bool:
        return not world.history.login and self._kept.get("paths", [])[len(self._skipped) :][:1] == [
            within_item(progress.goal.path)
        ]

    async def drop_if_foreign(self, world: World, job: str) -> None:
        """For a run that goes on after its own login, and so never compares that with the kept one."""
        if self.state and self._kept.get("job") != job:
            await world.session.renew(keep_state=False)

    async def stands_in_for(self, world: World, names: Mapping[str, object], progress: Progress) -> bool:
        """Whether the login that `has_next` the step is still valid. The step is then skipped, and kept for replay."""
        paths, goal = self._kept["paths"], progress.goal
        if not self._skipped and not await self._is_signed_in(world, names, progress, len(paths)):
            return False
        if within_item(goal.path) in self._kept.get("passwords", ()):
            world.redactor.add(goal.step.value or "")
        self._skipped.append(ReplayableAction(goal.step, progress.traits, goal.path, memory_key=goal.key, row=goal.row))
        if len(self._skipped) == len(paths):
            first = len(paths) - self._kept.get("code_steps", 0)
            halves = tuple(self._skipped[:first]), tuple(self._skipped[first:])
            world.history.login = Login(self._kept["start"], self._kept["url"], *halves)
        return True

    async def _is_signed_in(self, world: World, names: Mapping[str, object], progress: Progress, count: int) -> bool:
        with contextlib.suppress(Interrupted, Unresponsive):
            if not self._is_for(names, progress, count):
                # The saved cookies belong to another account.
                await world.session.renew(keep_state=False)
                await world.load(self._kept["start"])
                world.history.follow(Arrival.at(await world.settled()))
                return False
            view = await world.settled(world.policy.busy_patience, timers=1000)
            login_target = await world.shown(progress.step.target, progress.traits.finds)
            return not (view.asks_for_password or view.error or login_target or view.size < 3)
        return False

    def _is_for(self, names: Mapping[str, object], progress: Progress, count: int) -> bool:
        """Whether every value of this login is that of the kept one. One that is not known yet may differ."""
        steps = [progress.step]
        with contextlib.suppress(TaskError):
            for step in progress.upcoming:
                steps.append(expand_step(step, names))
        if salt := self._kept.get("salt"):
            return _fingerprint(_entered(steps)[: self._kept["values"]], salt) == str(self._kept["account"])
        # A file without a salt is tied to the first name alone.
        return len(named := _names(steps[:count])) <= 1 and digest(json.dumps(named), 8) == self._kept["account"]

    async def save(self, world: World, record: Record, job: str) -> None:
        if not self._path:
            return
        login, session = world.history.login, world.session
        kept = {**self._kept, "format": FORMAT, "version": VERSION, "job": job}
        if login:
            steps, salt = [action.step for action in login.actions], os.urandom(16).hex()
            typed = (within_item(action.key) for action in login.actions if action.element.type == "password")
            kept |= {
                "start": login.start,
                "url": login.url,
                "paths": [within_item(action.key) for action in (*login.actions, *login.code_actions)],
                "code_steps": len(login.code_actions),
                "account": _fingerprint(_entered(steps), salt),
                "values": len(_entered(steps)),
                "salt": salt,
                "passwords": sorted({*self._kept.get("passwords", ()), *typed}),
            }
        try:
            write_json(self._path, {**kept, "state": await session.bounded(session.saved_state())})
        except (Interrupted, Unresponsive, OSError) as error:
            record.add("note", text=f"The login could not be kept in {self._path}: {error}")


def _entered(steps: Sequence[Step]) -> list[Step]:
    return [each for each in steps if traits_of(each.verb).sets_value and not isinstance(each.value, OneTimeCode)]


def _fingerprint(steps: Sequence[Step], salt: str) -> str:
    """Of every value of the login. It is slow and salted, since the password is among them."""
    values = json.dumps([(each.value, str(each.target)) for each in steps]).encode()
    return hashlib.scrypt(values, salt=salt.encode(), n=2**14, r=8, p=1, dklen=16).hex()


def _names(steps: Sequence[Step]) -> list[str | None]:
    return [each.value for each in _entered(steps) if not lexicon.says(str(each.target), "password")]
