"""Tells people elsewhere that a run needs them, has failed, or has warnings."""

from __future__ import annotations

import asyncio

from unstuck.core.ports import Question
from unstuck.core.redaction import Redactor
from unstuck.options import Options
from unstuck.runs.record import Record

_MOST_WARNINGS = 10


class Calls:
    def __init__(self, options: Options, record: Record, redactor: Redactor, task: str) -> None:
        self._options, self._record, self._redactor, self._task = options, record, redactor, task
        self._has_asked = False

    async def ask_for_help(self, question: Question) -> None:
        hold, run, self._has_asked = self._options.hold, self._record.id, True
        lines = [f"{label}: {text}" for label, text in question.details]
        lines += [f"Tried: {each}" for each in question.tried[:6]]
        lines.append(f"The browser is held for {hold:.0f} s. After that, answer with: unstuck answer {run} ANSWER")
        await self._send("help", "needs a person", question.text, lines)

    async def report_end(self, status: str, reason: str | None, warnings: list[str], *, is_unusual: bool) -> None:
        """`is_unusual` is for a run that is unlike the job's others."""
        listed = [f"Warning: {each}" for each in warnings[-_MOST_WARNINGS:]]
        if status == "passed" and is_unusual:
            await self._send("warning", "passed, but was unlike its other runs", "", listed)
        elif status == "passed" and warnings:
            await self._send("warning", "passed with warnings", "", listed)
        elif status == "failed":
            await self._send("failure", "failed", reason or "", listed)
        elif status == "needs_human" and not self._has_asked:
            kind = "help" if "help" in self._options.notify else "failure"
            await self._send(kind, "stopped and needs a person", reason or "", listed)

    async def _send(self, kind: str, what: str, lead: str, lines: list[str]) -> None:
        options, run, clean = self._options, self._record.id, self._redactor.clean
        if not options.webhook or kind not in options.notify or options.pauses:
            return
        from unstuck import webhook

        link = f"{options.link}#/run/{run}" if options.link else ""
        notice = webhook.Notice(kind, clean(f"{self._task} {what}"), clean(lead), clean(lines), run, link)
        for address in options.webhook.split():
            problem = await asyncio.to_thread(webhook.send, address, notice)
            text = f"The webhook could not be called: {problem}" if problem else "The webhook was called."
            self._record.add("note", text=text)
