"""What is kept of each step for replaying a run by eye: its picture, values, requests and console errors."""

from __future__ import annotations

import contextlib
import time
from collections import deque
from typing import Any

from unstuck.agent.browser.session import Interrupted, Unresponsive
from unstuck.agent.drawings import Drawings, FrameDrawings
from unstuck.agent.progress import Progress
from unstuck.agent.world import World
from unstuck.core.safety.replies import Exchange
from unstuck.core.trace import Symptom
from unstuck.runs.drawings import RECENT, DrawingFolder, Worth
from unstuck.runs.record import Record

# The share of a run's time above which a changed page is drawn again only for a step that may submit it.
_SHARE = 0.08
_MOST_REQUESTS = 20


class StepLog:
    def __init__(self, world: World, record: Record) -> None:
        self._world, self._record, self._drawings = world, record, Drawings(world.session, world.redactor)
        self._limit = world.policy.picture_megabytes * 1e6
        self._folder = DrawingFolder(record.folder, self._limit)
        self._recent: deque[str] = deque(maxlen=RECENT + 1)
        # The picture from just before each action of the step under way, which may have had others done for its sake.
        self._before: dict[str, str] = {}
        self._mark = 0
        self.seconds = 0.0

    def request(self, progress: Progress, *, is_needed: bool = False) -> dict[str, Any] | None:
        """The options of `draw` in drawing.js."""
        if not self._limit:
            return None
        return {
            "ref": progress.element and progress.element.ref,
            "known": self._drawings.known,
            "redraws": is_needed or bool(progress.trouble) or self.seconds < _SHARE * self._record.seconds,
            "triggers": progress.traits.triggers,
        }

    async def keep(self, progress: Progress, frames: FrameDrawings) -> str | None:
        """Returns the picture's address among all runs. It is on disk before the action is made, in case of a crash."""
        began, name = time.monotonic(), None
        with contextlib.suppress(Interrupted, Unresponsive):
            if any(each for _, each in frames) and (name := self._folder.add(await self._drawings.compose(frames))):
                self._before[progress.goal.path] = name
                self._recent.append(name)
        self.seconds += time.monotonic() - began + sum(each["ms"] for _, each in frames if each) / 1000
        return name and f"{self._record.id}/{name}"

    def note_alert(self) -> None:
        for name in self._recent:
            self._folder.raise_worth(name, Worth.ALERT)

    async def draw_unless_drawn(self, progress: Progress) -> None:
        """A step that made no action is shown with the page as it left it."""
        session, is_hung = self._world.session, progress.trouble and progress.trouble.symptom is Symptom.UNRESPONSIVE
        if progress.goal.path in self._before or is_hung or session.network.navigating:
            return
        with contextlib.suppress(Interrupted, Unresponsive):
            if options := self.request(progress):
                await self.keep(progress, await session.call_all("drawSafely", **options))

    def details(self, progress: Progress, *, is_failed: bool) -> dict[str, Any]:
        """For the step's entry in the record. It covers all that happened since the last one."""
        session, picture = self._world.session, self._before.get(progress.goal.path)
        requests = [each for each in session.network.since(self._mark) if _is_worth_listing(each)]
        held = progress.made.permit.held if progress.dispatch else []
        if picture and (progress.wrote or is_failed):
            self._folder.raise_worth(picture, Worth.ALERT if is_failed else Worth.WRITE)
        details = {
            "picture": picture,
            "url": (progress.made.before if progress.dispatch and progress.element else progress.view).url[:500],
            "target": str(progress.element or ""),
            "values": dict(progress.made.permit.step.values) if progress.dispatch else {},
            "requests": [
                *map(_as_row, _fewest(requests)),
                *([each.method, each.url[:300], "held", True] for each in held),
            ],
            "console": list(session.console_errors),
        }
        self._mark, self._before = session.network.count, {}
        session.console_errors.clear()
        return {name: value for name, value in details.items() if value}


def _is_worth_listing(exchange: Exchange) -> bool:
    has_failed = exchange.status >= 400 or bool(exchange.error)
    return exchange.kind != "noise" and (has_failed or exchange.request.resource != "script")


def _fewest(requests: list[Exchange]) -> list[Exchange]:
    """Of many, the writes and the failures come first."""
    ranked = sorted(requests, key=lambda each: (each.kind != "write", 0 < each.status < 400))
    kept = set(map(id, ranked[:_MOST_REQUESTS]))
    return [each for each in requests if id(each) in kept]


def _as_row(exchange: Exchange) -> list[object]:
    """The method, the address, what came back, and whether it is a write."""
    return [
        exchange.method,
        exchange.url[:300],
        exchange.status or exchange.error or "no reply yet",
        exchange.kind == "write",
    ]
