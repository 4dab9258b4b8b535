"""The shell's prompt at a terminal, with completion from the page and a history."""

from __future__ import annotations

import contextlib
import re
import sys
from collections.abc import AsyncGenerator, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory, InMemoryHistory
from prompt_toolkit.output import create_output

from unstuck.agent.browser.session import Interrupted, Unresponsive
from unstuck.core.ports import Question
from unstuck.prompt import print_question
from unstuck.shell.session import Shell
from unstuck.tasks.grammar import COMMON_KEYS, VERBS
from unstuck.tasks.writing import inline
from unstuck.terminal import printable

_MOST_HISTORY = 500
_TAKE_ANY_TARGET = ("click", "double_click", "hover", "download", "drag")
_SAME_TARGETS = {"type": "fill", "check": "uncheck", "uncheck": "check", "fill": "select"}


def completions(typed: str, commands: Sequence[str], offers: Sequence[Mapping[str, Any]]) -> Iterator[tuple[str, str]]:
    """Whole lines that could follow from what has been typed, each with a remark."""
    verb, colon, rest = typed.lstrip().partition(":")
    if not colon:
        yield from ((word, "") for word in commands if word.startswith(verb))
        yield from ((f"{word}: ", VERBS[word].argument.about) for word in VERBS if word.startswith(verb))
    wanted, lines = (rest if colon else verb).strip().casefold(), dict[str, str]()
    for offer in offers if colon or len(wanted) > 1 else ():
        step = offer["step"] if verb == offer["verb"] or not colon else _with_verb(verb, offer)
        if step and typed.strip().startswith(step.strip()) and "options" in offer and step.endswith("option: "):
            start = typed.strip()[len(step.strip()) :].strip().casefold()
            lines |= {step + inline(each): "" for each in offer["options"] if start in each.casefold()}
        elif step and (wanted in step.partition(":")[2].casefold() or step.casefold().startswith(typed.casefold())):
            lines[step] = offer["role"]
    yield from sorted(lines.items(), key=lambda each: not each[0].casefold().startswith(typed.casefold()))
    if found := re.fullmatch(r"(.+, *)(\w*)", typed):
        keys = [*(VERBS[verb].keys if verb in VERBS else ()), *COMMON_KEYS]
        yield from ((f"{found[1]}{key}: ", "") for key in keys if key.startswith(found[2]) and f"{key}:" not in typed)


def _with_verb(verb: str, offer: Mapping[str, Any]) -> str:
    if verb == "expect":
        return f"expect: {inline(offer['name'])}" if offer["kind"] == "message" else ""
    if _SAME_TARGETS.get(verb) == offer["verb"]:
        return f"{verb}: {inline(offer['target'])}" + ", with: " * (verb in ("type", "fill"))
    return f"{verb}: {inline(offer['target'])}" if verb in _TAKE_ANY_TARGET and offer["kind"] == "control" else ""


class TerminalPrompt(Completer):
    is_finished = False

    def __init__(self, history_file: Path) -> None:
        """The file gets only lines that worked, with their secrets as references."""
        self._file, self._offers = history_file, list[dict[str, Any]]()
        self.shell: Shell | None = None
        earlier = (
            list(FileHistory(history_file).load_history_strings())[:_MOST_HISTORY] if history_file.is_file() else []
        )
        history, output = InMemoryHistory(earlier[::-1]), create_output(sys.stderr)
        self._session = PromptSession[str](history=history, output=output, completer=self, complete_while_typing=False)

    def remember(self, line: str) -> None:
        with contextlib.suppress(OSError):
            self._file.touch(0o600)
            FileHistory(self._file).store_string(line)

    async def ask(self, question: Question) -> str | None:
        self._offers = []
        if question.kind != "shell":
            print_question(question)
        is_held = question.kind == "shell" and self.shell and self.shell.holds_writes
        while not self.is_finished:
            try:
                if line := (await self._session.prompt_async("held> " if is_held else "> ")).strip():
                    return line
            except KeyboardInterrupt:
                print("Type `quit`, or press Ctrl-D, to end.", file=sys.stderr)
            except EOFError:
                self.is_finished = True
        return None

    async def has_more(self) -> bool:
        return False

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        typed, commands = document.text_before_cursor, list(self.shell.commands) if self.shell else []
        for line, remark in completions(typed, commands, self._offers):
            yield Completion(printable(line), -len(typed), display_meta=remark)

    async def get_completions_async(
        self, document: Document, complete_event: CompleteEvent
    ) -> AsyncGenerator[Completion, None]:
        """The page is read at the first Tab of each line."""
        with contextlib.suppress(Interrupted, Unresponsive):
            self._offers = self._offers or (await self.shell.offers() if self.shell else [])
        for each in self.get_completions(document, complete_event):
            yield each
