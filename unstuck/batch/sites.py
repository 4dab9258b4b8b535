"""Per-site limits: concurrency, start rate, and a circuit breaker that pauses jobs while the site is down."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable

from unstuck.core.incident import Result

_FAILURES_TO_PAUSE = 3
_MAX_PAUSE = 60.0


def is_down(result: Result) -> bool:
    """Whether the job failed only because its site was unavailable, so that it can be retried later."""
    last = result.incidents[-1] if result.incidents else None
    return bool(last and not result.passed and not result.in_doubt and not last.resolved and last.outage)


class SiteIsDown(Exception):
    """The site has been down for longer than the policy allows."""


class Site:
    def __init__(self, at_once: int, per_minute: float, max_downtime: float, notify: Callable[[str], None]) -> None:
        self._slots, self._gap = asyncio.Semaphore(at_once), 60 / per_minute if per_minute else 0.0
        self._max_downtime, self._notify, self._probe_lock = max_downtime, notify, asyncio.Lock()
        self._failures = 0
        self._next_start = self._down_since = self._paused_until = 0.0

    @property
    def is_paused(self) -> bool:
        return self._failures >= _FAILURES_TO_PAUSE

    @contextlib.asynccontextmanager
    async def turn(self, workers: asyncio.Semaphore) -> AsyncIterator[None]:
        """Wait for a slot on the site, without holding a worker. After a pause, one job probes the site for all."""
        async with self._slots:
            while True:
                async with contextlib.AsyncExitStack() as held:
                    if is_probe := self.is_paused:
                        await held.enter_async_context(self._probe_lock)
                        if not self.is_paused:
                            continue
                        if time.monotonic() - self._down_since > self._max_downtime:
                            raise SiteIsDown
                        await asyncio.sleep(self._paused_until - time.monotonic())
                    async with workers:
                        if (early := self._next_start - time.monotonic()) <= 0 and is_probe == self.is_paused:
                            self._next_start = time.monotonic() + self._gap
                            yield
                            return
                await asyncio.sleep(early)

    def note(self, result: Result) -> None:
        if not is_down(result):
            if self.is_paused:
                self._notify("is back")
            self._failures = 0
            return
        self._down_since = self._down_since if self._failures else time.monotonic()
        self._failures += 1
        if self.is_paused:
            pause = min(2.0 ** min(self._failures - 1, 10), _MAX_PAUSE)
            self._paused_until = time.monotonic() + pause
            self._notify(f"is down, so its jobs are paused for {pause:.0f} s")
