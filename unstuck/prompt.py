"""An operator that reads answers from a terminal or a pipe."""

from __future__ import annotations

import asyncio
import os
import sys
import threading
from collections import deque

from unstuck.core.errors import SetupError
from unstuck.core.ports import Operator, Question
from unstuck.terminal import printable

_POLL = 0.02


def operator_named(name: str) -> Operator | None:
    """Return the operator for `--operator`. `web` needs none, because its answers arrive in the run's inbox."""
    if name not in ("none", "prompt", "web"):
        raise SetupError(f"`{name}` is not an operator", "Give none, prompt or web.", "--operator")
    return PromptOperator() if name == "prompt" else None


def print_question(question: Question) -> None:
    details = (*question.details, *([("Look at", question.link)] if question.link else ()))
    lines = [f"? {question.text}", *(f"  {label.lower()}: {text}" for label, text in details)]
    lines += [f"  tried: {each}" for each in question.tried]
    lines += [f"    {answer:28} {meaning}" for answer, meaning in question.choices]
    print("", *map(printable, lines), sep="\n", file=sys.stderr)


class PromptOperator:
    def __init__(self) -> None:
        self._lines: deque[str] = deque()
        self._reader: threading.Thread | None = None
        self._last_key: str | None = None

    @property
    def is_finished(self) -> bool:
        return not self._lines and self._reader is not None and not self._reader.is_alive()

    async def ask(self, question: Question) -> str | None:
        is_typed = bool(sys.stdin and sys.stdin.isatty())
        if is_typed and (question.key != self._last_key or question.kind == "doubt"):
            self._drop_early_lines()
        self._last_key = question.key
        if question.kind != "shell":
            print_question(question)
            print("> ", end="" if is_typed else "\n", file=sys.stderr, flush=True)
        if not self._reader:
            self._reader = threading.Thread(target=self._read, daemon=True)
            self._reader.start()
        while not self._lines and not self.is_finished:
            await asyncio.sleep(_POLL)
        return self._lines.popleft() if self._lines else None

    async def has_more(self) -> bool:
        if not self._lines:
            await asyncio.sleep(5 * _POLL)
        return bool(self._lines)

    def _drop_early_lines(self) -> None:
        """Discard input typed before the question appeared, so that it is not taken as the answer."""
        self._lines.clear()
        if sys.platform != "win32":
            import termios

            termios.tcflush(sys.stdin, termios.TCIFLUSH)

    def _read(self) -> None:
        """Read the file descriptor directly: a thread blocked in `sys.stdin` would hang the interpreter's exit."""
        pending = b""
        try:
            while chunk := os.read(sys.stdin.fileno(), 65536):
                *whole, pending = (pending + chunk).split(b"\n")
                self._add(whole)
        except (OSError, ValueError, AttributeError):
            pass
        self._add([pending])

    def _add(self, lines: list[bytes]) -> None:
        texts = (line.decode("utf-8-sig", "replace").strip() for line in lines)
        self._lines.extend(text for text in texts if text)
