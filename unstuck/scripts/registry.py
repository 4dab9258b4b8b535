"""The pages that are guarded in this process."""

from __future__ import annotations

import asyncio
import contextlib
import threading
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from unstuck.scripts import internals
from unstuck.scripts.bridge import is_sync

if TYPE_CHECKING:
    from unstuck.scripts.guarding import Guard
    from unstuck.scripts.script import Script


class Registry:
    def __init__(self) -> None:
        self.guards: list[Guard] = []
        # While this is set, every page is guarded.
        self.script: Script | None = None
        # The pages and contexts that have routes of the script's own.
        self.intercepting: WeakSet[Any] = WeakSet()

    @property
    def is_active(self) -> bool:
        return bool(self.guards or self.script)

    def guard_of(self, page: Any, *, create: bool = True) -> Guard | None:
        if page.is_closed():
            return None
        if known := next((each for each in self.guards if each.owns(page)), None):
            if not known.has_ended:
                return known
            if successor := known.successor():
                self.guards[self.guards.index(known)] = successor
            return successor
        return self.add(page, self.script) if self.script and create else None

    def add(self, page: Any, script: Script) -> Guard | None:
        """The guard reads a page through an injected script, so a page without JavaScript is not guarded."""
        from unstuck.scripts.guarding import Guard

        if not internals.runs_javascript(page):
            return None
        self.guards.append(guard := Guard(page, script, self.intercepting))
        return guard

    async def end(self, guards: Sequence[Guard], failure: BaseException | None) -> None:
        """Verifies each page's last action. That raises only if the script was about to succeed."""
        __tracebackhide__ = True
        is_clean = failure is None or (isinstance(failure, SystemExit) and not failure.code)
        reason = "" if is_clean else f"{type(failure).__name__}: {str(failure).partition(chr(10))[0]}"
        ending = [each for each in guards if not each.has_ended]
        self.guards = [each for each in self.guards if each not in guards]
        endings = (guard.end(reason) for guard in ending)
        for error in filter(None, await asyncio.gather(*endings, return_exceptions=True)):
            raise error.with_traceback(None)

    def end_blocking(self, guards: Sequence[Guard], failure: BaseException | None) -> None:
        """Ends only this thread's sync guards, because sync Playwright objects cannot be used across threads."""
        __tracebackhide__ = True
        if own := [each for each in guards if is_sync(each.page) and each.thread == threading.get_ident()]:
            internals.run_blocking(own[0].page, self.end(own, failure))

    @contextlib.contextmanager
    def guarding_all(self, script: Script) -> Iterator[None]:
        self.script = script
        try:
            yield
        finally:
            self.script = None


registry = Registry()
