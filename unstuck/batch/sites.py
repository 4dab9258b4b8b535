"""What one site is asked to bear: so many jobs at once, so many a minute, and none while it is down."""

from __future__ import annotations

import asyncio
import contextlib
import re
import time
from collections.abc import AsyncIterator, Callable

from unstuck.core.incident import Result

_DOWN = re.compile(r"did not load|could not be sent|(status|with) (429|50[234])")
_TRIPS_AT = 3
_LONGEST_PAUSE = 60.0


def is_down(result: Result) -> bool:
    """Whether the job stopped only because its site did not answer, so that it can go on later."""
    last = result.incidents[-1] if result.incidents else None
    return bool(last and not result.passed and not result.in_doubt and not last.resolved and _DOWN.search(last.seen))


class SiteIsDown(Exception):
    pass


class Site:
    def __init__(self, at_once: int, per_minute: float, patience: float, told: Callable[[str], None]) -> None:
        self._places, self._gap = asyncio.Semaphore(at_once), 60 / per_minute if per_minute else 0.0
        self._patience, self._told, self._scout = patience, told, asyncio.Lock()
        self._failures = 0
        self._next_start = self._down_since = self._paused_until = 0.0

    @property
    def is_paused(self) -> bool:
        return self._failures >= _TRIPS_AT

    @contextlib.asynccontextmanager
    async def turn(self, workers: asyncio.Semaphore) -> AsyncIterator[None]:
        """A job that waits for its site holds no worker. After a pause, one job finds out for all."""
        async with self._places:
            while True:
                async with contextlib.AsyncExitStack() as held:
                    if is_scout := self.is_paused:
                        await held.enter_async_context(self._scout)
                        if not self.is_paused:
                            continue
                        if time.monotonic() - self._down_since > self._patience:
                            raise SiteIsDown
                        await asyncio.sleep(self._paused_until - time.monotonic())
                    async with workers:
                        if (early := self._next_start - time.monotonic()) <= 0 and is_scout == self.is_paused:
                            self._next_start = time.monotonic() + self._gap
                            yield
                            return
                await asyncio.sleep(early)

    def note(self, result: Result) -> None:
        if not is_down(result):
            if self.is_paused:
                self._told("is back")
            self._failures = 0
            return
        self._down_since = self._down_since if self._failures else time.monotonic()
        self._failures += 1
        if self.is_paused:
            pause = min(2.0 ** min(self._failures - 1, 10), _LONGEST_PAUSE)
            self._paused_until = time.monotonic() + pause
            self._told(f"is down, so its jobs are paused for {pause:.0f} s")
