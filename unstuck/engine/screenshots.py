"""Screenshots of a run, with the target outlined and secrets painted over."""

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
_MAX_KEPT = 120
_MIN_INTERVAL = 0.25


class Screenshots:
    def __init__(self, world: World, record: Record) -> None:
        self._world, self._record, self._kept = world, record, 0
        self.progress: Progress | None = None

    async def keep(self, incident: int, moment: str, progress: Progress) -> None:
        """Saves a screenshot of the page "before" or "after" an incident's recovery."""
        hung = progress.trouble and progress.trouble.symptom is Symptom.UNRESPONSIVE
        if self._kept < _MAX_KEPT and not hung and await self._take(name := f"{incident}-{moment}.jpg", progress):
            self._kept += 1
            self._record.add("picture", number=incident, moment=moment, name=name)

    @contextlib.asynccontextmanager
    async def streaming(self) -> AsyncIterator[None]:
        """Refreshes the live screenshot, but only while someone is watching the run."""
        task = asyncio.create_task(self._stream())
        try:
            yield
        finally:
            task.cancel()
            with contextlib.suppress(OSError):
                (self._record.folder / "pictures" / LIVE).unlink()

    async def keep_last(self) -> None:
        if self._record.stored.is_watched and await self._take("last.jpg", None):
            self._record.add("picture", moment="last", name="last.jpg")

    async def _stream(self) -> None:
        while True:
            began = time.monotonic()
            if self._record.stored.is_watched:
                await self._take(LIVE, self.progress)
            # Screenshots take at most a fifth of the time, or half while the run waits for an answer.
            share = 1 if (self._record.folder / "question.json").exists() else 4
            await asyncio.sleep(max(_MIN_INTERVAL, share * (time.monotonic() - began)))

    async def _take(self, name: str, progress: Progress | None) -> bool:
        from unstuck.agent.pixels import try_capture

        if self._world.session.network.navigating:
            return False
        suspects = progress.trouble.elements if progress and progress.trouble else ()
        target = next(iter(suspects), progress.element if progress else None)
        if not (picture := await try_capture(self._world, outline=target)):
            return False
        picture.save(buffer := io.BytesIO(), "JPEG", quality=72)
        with contextlib.suppress(OSError):
            write_private(self._record.folder / "pictures" / name, buffer.getvalue())
            return True
        return False
