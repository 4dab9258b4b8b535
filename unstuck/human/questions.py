"""Routes a run's questions: to queued answers, the terminal, the live page and a webhook."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import asdict, replace
from typing import Any

from unstuck.core.files import write_json
from unstuck.core.ports import Gesture, Question
from unstuck.core.redaction import Redactor
from unstuck.options import Options
from unstuck.runs.inbox import Inbox
from unstuck.runs.record import Record

OnGesture = Callable[[Gesture], Awaitable[None]]
_POLL = 0.04


class QuestionRouter:
    def __init__(self, options: Options, record: Record, redactor: Redactor, task: str) -> None:
        self._options, self._record, self._redactor, self._task = options, record, redactor, task
        self._inbox, self._serial, self._notified = Inbox(record.folder), 0, set[str]()
        self._answered_from_queue = self._holds_operator = False
        # Answers that were given to a parked run of the same job.
        self.queued: list[dict[str, Any]] = []
        # The question that nobody answered in time.
        self.unanswered: Question | None = None
        self._is_about_item = False

    @contextlib.contextmanager
    def about_an_item(self) -> Iterator[None]:
        """The other items are waiting, so a person who has not answered once is not waited for again."""
        before, self._is_about_item = self._is_about_item, True
        try:
            yield
        finally:
            self._is_about_item = before

    @property
    def _asks_nobody(self) -> bool:
        """In the fleet, a job that waits for an answer would keep the next night's from starting."""
        return self._is_about_item and (self._options.in_fleet or self.unanswered is not None)

    @property
    def is_staffed(self) -> bool:
        return not self._asks_nobody and bool(self._options.operator or self._options.takes_answers or self.queued)

    @property
    def is_finished(self) -> bool:
        """Whether no more answers can arrive."""
        if self._answered_from_queue:
            return not self.queued
        return bool(self._options.operator and self._options.operator.is_finished and not self._options.takes_answers)

    def was_told_to_skip(self, key: str) -> bool:
        """A queued skip applies even if the step could now be done."""
        first = self.queued[0] if self.queued else {}
        skips = first.get("key") == key and str(first.get("text")).strip().lower() == "skip"
        self.queued = self.queued[skips:]
        return skips

    async def has_more(self) -> bool:
        if self._answered_from_queue:
            return bool(self.queued)
        return bool(self._options.operator and await self._options.operator.has_more())

    async def acquire_operator(self) -> bool:
        """In a batch, waits until no other job is using the operator. False if there was no lock to take."""
        if not (shared := self._options.shared_operator) or self._holds_operator:
            return False
        await shared.line.acquire()
        self._holds_operator = True
        return True

    def release_operator(self) -> None:
        if self._holds_operator and self._options.shared_operator:
            self._options.shared_operator.line.release()
        self._holds_operator = False

    async def ask(self, question: Question, on_gesture: OnGesture | None = None) -> str | None:
        if self._asks_nobody or not (self.is_staffed or self._answered_from_queue):
            return None
        acquired = await self.acquire_operator()
        try:
            return await self._ask(question, on_gesture)
        finally:
            if acquired:
                self.release_operator()

    async def _ask(self, question: Question, on_gesture: OnGesture | None) -> str | None:
        clean = self._redactor.clean
        choices = tuple((clean(answer), meaning) for answer, meaning in question.choices)
        question = replace(question, text=clean(question.text), tried=tuple(clean(question.tried)), choices=choices)
        self._serial += 1
        entry = {"question": asdict(question), "serial": self._serial, "on_page": self._options.takes_answers}
        self._record.add("question", **entry, may_take_over=bool(on_gesture))
        # A queued answer applies only to the question that it was given for.
        self.queued = [each for each in self.queued if each.get("key") == question.key]
        was_from_queue, self._answered_from_queue = self._answered_from_queue, bool(self.queued)
        answer = str(self.queued.pop(0).get("text", "")) if self.queued else await self._wait(question, on_gesture)
        parks = answer is None and (self._options.takes_answers or was_from_queue)
        self.unanswered = question if parks else None
        self._record.add("answered", answered=answer is not None)
        return answer

    async def _wait(self, question: Question, on_gesture: OnGesture | None) -> str | None:
        operator = self._options.operator
        if not self._options.takes_answers:
            return await operator.ask(question) if operator else None
        marker = self._record.folder / "question.json"
        write_json(marker, {"serial": self._serial, "key": question.key})
        calling = asyncio.create_task(self._call_webhook(question))
        typed = asyncio.create_task(operator.ask(question)) if operator else None
        try:
            return await self._poll(question, on_gesture, typed)
        finally:
            marker.unlink(missing_ok=True)
            if typed:
                typed.cancel()
            await calling

    async def _poll(
        self, question: Question, on_gesture: OnGesture | None, typed: asyncio.Task[str | None] | None
    ) -> str | None:
        deadline = time.monotonic() + self._options.hold
        while True:
            if typed and typed.done() and typed.result() is not None:
                return typed.result()
            if not (message := self._inbox.take()):
                if time.monotonic() > deadline:
                    return None
                await asyncio.sleep(_POLL)
            # A second press of Enter must not answer the next question.
            elif message.get("serial") == self._serial and "text" in message:
                return str(message["text"])
            elif message.get("serial") == self._serial and on_gesture:
                await on_gesture(Gesture(**message["gesture"]))
                deadline = max(deadline, time.monotonic() + min(self._options.hold, 300))

    async def _call_webhook(self, question: Question) -> None:
        if not (url := self._options.webhook) or question.key in self._notified:
            return
        from unstuck import webhook

        self._notified.add(question.key)
        task = self._redactor.clean(self._task)
        await self._post(url, webhook.message(task, self._record.id, question, self._link, self._options.hold))

    async def report_warnings(self, warnings: list[str]) -> None:
        if url := self._options.webhook:
            from unstuck import webhook

            clean = self._redactor.clean
            await self._post(url, webhook.warning(clean(self._task), self._record.id, clean(warnings), self._link))

    @property
    def _link(self) -> str:
        return f"{self._options.link}#/run/{self._record.id}" if self._options.link else ""

    async def _post(self, url: str, body: dict[str, str]) -> None:
        from unstuck import webhook

        problem = await asyncio.to_thread(webhook.call, url, body)
        self._record.add(
            "note", text=f"The webhook could not be called: {problem}" if problem else "The webhook was called."
        )
