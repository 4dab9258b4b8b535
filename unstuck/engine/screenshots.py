"""Pictures of a run, with its target outlined and its secrets painted over."""

from __future__ import annotations

import asyncio
import contextlib
import io
import time
from collections.abc import AsyncIterator

from unstuck.agent.progress import Progress
from unstuck.agent.world import World
from unstuck.core.files import write_private
from unstuck.core.trace import Symptom
from unstuck.runs.record import Record

LIVE = "live.jpg"
_MOST_KEPT = 120
_LOOK_FOR_VIEWER = 0.25


class Screenshots:
    def __init__(self, world: World, record: Record) -> None:
        self._world, self._record, self._kept = world, record, 0
        self.progress: Progress | None = None

    async def keep(self, incident: int, moment: str, progress: Progress) -> None:
        """The page "before" or "after" an incident's remedies."""
        hung = progress.trouble and progress.trouble.symptom is Symptom.UNRESPONSIVE
        if self._kept < _MOST_KEPT and not hung and await self._take(name := f"{incident}-{moment}.jpg", progress):
            self._kept += 1
            self._record.add("picture", number=incident, moment=moment, name=name)

    @contextlib.asynccontextmanager
    async def rolling(self) -> AsyncIterator[None]:
        """While a page is open on the run, and only then, its live picture is renewed."""
        task = asyncio.create_task(self._roll())
        try:
            yield
        finally:
            task.cancel()
            with contextlib.suppress(OSError):
                (self._record.folder / "pictures" / LIVE).unlink()

    async def last_look(self) -> None:
        if self._record.stored.is_watched and await self._take("last.jpg", None):
            self._record.add("picture", moment="last", name="last.jpg")

    async def _roll(self) -> None:
        while True:
            began = time.monotonic()
            if self._record.stored.is_watched:
                await self._take(LIVE, self.progress)
            # Pictures get a fifth of the time at most, unless the run is only waiting for the person who looks at them.
            share = 1 if (self._record.folder / "question.json").exists() else 4
            await asyncio.sleep(max(_LOOK_FOR_VIEWER, share * (time.monotonic() - began)))

    async def _take(self, name: str, progress: Progress | None) -> bool:
        from unstuck.agent.pixels import try_capture

        if self._world.session.network.navigating:
            return False
        troubled = progress.trouble.elements if progress and progress.trouble else ()
        target = next(iter(troubled), progress.element if progress else None)
        if not (picture := await try_capture(self._world, outline=target)):
            return False
        picture.save(buffer := io.BytesIO(), "JPEG", quality=72)
        with contextlib.suppress(OSError):
            write_private(self._record.folder / "pictures" / name, buffer.getvalue())
            return True
        return False
