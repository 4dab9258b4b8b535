"""Bookkeeping that no step waits for, done while the browser is busy with the next action."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable

from unstuck.core.errors import SetupError

# When no step has ended for this many seconds, the browser is in a call that takes a while.
_DELAY = 0.02
_MOST = 20


class Chores:
    def __init__(self) -> None:
        self._due: deque[Callable[[], None]] = deque()
        self._timer: asyncio.TimerHandle | None = None
        self._has_failed = False

    def put_off(self, chore: Callable[[], None]) -> None:
        if self._has_failed or len(self._due) >= _MOST:
            self.finish()
        elif self._timer:
            self._timer.cancel()
        self._due.append(chore)
        self._timer = asyncio.get_running_loop().call_later(_DELAY, self.try_to_finish)

    def finish(self) -> None:
        if self._timer:
            self._timer.cancel()
        while self._due:
            self._due[0]()
            self._due.popleft()
        self._has_failed = False

    def try_to_finish(self) -> None:
        """For the timer, and for a run whose result an error here must not replace."""
        try:
            self.finish()
        except SetupError:
            # It stays due, so that its error reaches the run.
            self._has_failed = True
