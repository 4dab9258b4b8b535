"""Bookkeeping that no step waits for, done while the browser is busy with the next action."""

from __future__ import annotations

import asyncio
import contextlib
from collections import deque
from collections.abc import Callable

from unstuck.core.errors import SetupError

# Seconds by which the next call is on its way.
_DELAY = 0.003


class Chores:
    def __init__(self) -> None:
        self._due: deque[Callable[[], None]] = deque()
        self._timer: asyncio.TimerHandle | None = None

    def put_off(self, *chores: Callable[[], None]) -> None:
        """Any that are still due are done first."""
        self.finish()
        self._due += chores
        self._timer = asyncio.get_running_loop().call_later(_DELAY, self._try)

    def finish(self) -> None:
        if self._timer:
            self._timer.cancel()
        while self._due:
            self._due[0]()
            self._due.popleft()

    def _try(self) -> None:
        # One that fails stays due, so that its error reaches the run.
        with contextlib.suppress(SetupError):
            self.finish()
