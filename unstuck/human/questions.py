"""Routes a run's questions: to queued answers, the terminal, the live page and a webhook."""

from __future__ import annotations

import asyncio
import contextlib
import math
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

from unstuck.core.errors import TaskError
from unstuck.core.files import write_json
from unstuck.core.ports import Question
from unstuck.core.redaction import Redactor
from unstuck.human.answer_wait import AnswerWait, Remote
from unstuck.human.calls import Calls
from unstuck.options import Options
from unstuck.runs.answers import check_answer
from unstuck.runs.record import Record


class QuestionRouter:
    def __init__(self, options: Options, record: Record, redactor: Redactor, task: str) -> None:
        self._options, self._record, self._redactor = options, record, redactor
        self.calls = Calls(options, record, redactor, task)
        self._serial, self._notified = 0, set[str]()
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

    async def ask(self, question: Question, remote: Remote | None = None) -> str | None:
        """The answer is one that fits the question. With a `remote`, the person can work the browser meanwhile."""
        if self._asks_nobody or not (self.is_staffed or self._answered_from_queue):
            return None
        acquired = await self.acquire_operator()
        try:
            while (answer := await self._ask(question, remote)) is not None:
                try:
                    check_answer(question.kind, answer, has_browser=bool(remote))
                except TaskError as error:
                    self._record.add("refused", text=str(error))
                else:
                    return answer
            return None
        finally:
            if acquired:
                self.release_operator()

    async def _ask(self, question: Question, remote: Remote | None) -> str | None:
        question = _masked(question, self._redactor)
        self._serial += 1
        entry = {"question": asdict(question), "serial": self._serial, "on_page": self._options.takes_answers}
        self._record.add("question", **entry, may_take_over=bool(remote))
        # A queued answer applies only to the question that it was given for.
        self.queued = [each for each in self.queued if each.get("key") == question.key]
        was_from_queue, self._answered_from_queue = self._answered_from_queue, bool(self.queued)
        answer = str(self.queued.pop(0).get("text", "")) if self.queued else await self._wait(question, remote)
        parks = answer is None and (self._options.takes_answers or was_from_queue) and question.kind != "shell"
        self.unanswered = question if parks else None
        self._record.add("answered", answered=answer is not None)
        return answer

    async def _wait(self, question: Question, remote: Remote | None) -> str | None:
        operator = self._options.operator
        if not self._options.takes_answers:
            return await operator.ask(question) if operator else None
        marker = self._record.folder / "question.json"
        write_json(marker, {**asdict(question), "serial": self._serial, "may_take_over": bool(remote)})
        calling = asyncio.create_task(self._call_webhook(question))
        typed = asyncio.create_task(operator.ask(question)) if operator else None
        hold = math.inf if question.kind == "shell" else self._options.hold
        try:
            return await AnswerWait(self._record, self._serial, remote, typed, hold).answer()
        finally:
            marker.unlink(missing_ok=True)
            if typed:
                typed.cancel()
                await asyncio.wait([typed])
            await calling

    async def _call_webhook(self, question: Question) -> None:
        if question.key not in self._notified and question.kind != "shell":
            self._notified.add(question.key)
            await self.calls.ask_for_help(question)


def _masked(question: Question, redactor: Redactor) -> Question:
    clean = redactor.clean
    return replace(
        question,
        text=clean(question.text),
        tried=tuple(clean(question.tried)),
        choices=tuple((clean(answer), meaning) for answer, meaning in question.choices),
        details=tuple((label, clean(text)) for label, text in question.details),
        link=clean(question.link),
    )
