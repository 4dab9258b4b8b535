"""The wait for one answer from the live page or the terminal, during which a person may work the browser."""

from __future__ import annotations

import asyncio
import time
from collections import deque
from typing import Any, Protocol

from unstuck.core.ports import Gesture
from unstuck.runs.answers import AlreadyAnswered, claim
from unstuck.runs.inbox import Inbox
from unstuck.runs.record import Record

_POLL = 0.04
# Seconds that a gesture adds to the wait.
_AT_WORK = 300


class Remote(Protocol):
    """The browser, as a person on the live page has it."""

    async def gesture(self, gesture: Gesture) -> None: ...

    async def publish_controls(self) -> None: ...

    def close_dialog(self, answer: str | None) -> None: ...


class AnswerWait:
    def __init__(
        self, record: Record, serial: int, remote: Remote | None, typed: asyncio.Task[str | None] | None, hold: float
    ) -> None:
        self._record, self._serial, self._remote, self._typed, self._hold = record, serial, remote, typed, hold
        self._deadline = time.monotonic() + hold
        self._gestures: deque[Gesture] = deque()
        self._under_way: asyncio.Task[None] | None = None
        self._answer: str | None = None

    async def answer(self) -> str | None:
        publishing = asyncio.create_task(self._remote.publish_controls()) if self._remote else None
        try:
            while not self._is_over() or self._under_way:
                await asyncio.sleep(_POLL)
            return self._answer
        finally:
            for task in (each for each in (publishing, self._under_way) if each):
                task.cancel()
                await asyncio.wait([task])

    def _is_over(self) -> bool:
        for message in Inbox(self._record.folder).take_all():
            # A second press of Enter must not answer the next question.
            if message.get("serial") == self._serial and self._answer is None:
                self._take(message)
        is_late = time.monotonic() > self._deadline or self._take_typed()
        # Gestures that came before the answer are still made.
        if self._under_way and self._under_way.done():
            self._under_way.result()
            self._under_way = None
        if self._remote and self._gestures and not self._under_way:
            self._under_way = asyncio.create_task(self._remote.gesture(self._gestures.popleft()))
        is_over = self._answer is not None or (is_late and self._close())
        if is_over and self._remote:
            self._remote.close_dialog(None)
        return is_over

    def _take(self, message: dict[str, Any]) -> None:
        if "text" in message:
            self._answer = str(message["text"])
            return
        gesture = Gesture(**message["gesture"])
        self._deadline = max(self._deadline, time.monotonic() + min(self._hold, _AT_WORK))
        if gesture.kind != "dialog":
            self._gestures.append(gesture)
        elif self._remote:
            # The click that opened the dialog is still waiting for this.
            self._remote.close_dialog(gesture.text if gesture.by else None)

    def _take_typed(self) -> bool:
        """True when the terminal of a shell has closed."""
        if not (self._typed and self._typed.done()) or self._answer is not None:
            return False
        if (text := self._typed.result()) is None:
            return self._hold == float("inf") and not self._record.stored.is_watched
        self._typed = None
        try:
            claim(self._record.stored, self._serial, text)
            self._answer = text
        except AlreadyAnswered as error:
            self._record.add("refused", text=str(error))
        return False

    def _close(self) -> bool:
        """An answer that was accepted at the last moment is waited for, and a later one is refused."""
        try:
            claim(self._record.stored, self._serial, "")
        except AlreadyAnswered:
            return time.monotonic() > self._deadline + 2 or self._under_way is not None or self._hold == float("inf")
        return True
