"""Prints a run's events on standard error: in colour on a terminal, as plain lines elsewhere."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import sys
import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TextIO

from unstuck.core.incident import Incident, in_words, with_values
from unstuck.metacog.explain import diagnosis_words, given_up_words

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOURS = {"good": "32", "warn": "1;33", "bad": "1;31", "dim": "2", "bold": "1"}
_OF_ALERTS = ("alert", "trying", "tried", "closed", "restored")
_MARKS = {"passed": ("ok", "good"), "recovered": ("ok", "warn"), "failed": ("no", "bad")}


def printable(text: object) -> str:
    """Strip control characters, so that page text cannot move the cursor, change colours or fake a line."""
    return _CONTROLS.sub(" ", str(text))


def print_table(headers: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table, console = Table(*headers, box=None, pad_edge=False), Console()
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=console.width if console.is_terminal else 400).print(table)


class Terminal:
    def __init__(self, stream: TextIO | None = None, *, alerts_only: bool = False, is_shell: bool = False) -> None:
        """With `alerts_only`, a healthy run prints nothing."""
        self._hidden_events = ("started", "began", "event", "step", "ended", "drift", "paused") if alerts_only else ()
        self._is_shell, self._is_paused, self.has_paused = is_shell, False, False
        self._stream = stream or sys.stderr
        self._live = self._stream.isatty() and os.environ.get("TERM") != "dumb"
        self._colours = self._live and not os.environ.get("NO_COLOR")
        self._steps = self._alerts = 0
        self._action, self._items = "", Counter[str]()

    def __call__(self, event: Mapping[str, Any]) -> None:
        # A closed pipe must not stop the run.
        with contextlib.suppress(OSError):
            # The shell says for itself why a line failed.
            is_hidden = event["type"] in self._hidden_events or (self._is_paused and event["type"] in _OF_ALERTS)
            if not is_hidden and (handler := getattr(self, f"_on_{event['type']}", None)):
                handler(event)

    def _on_started(self, event: Mapping[str, Any]) -> None:
        self._steps = self._alerts = 0
        self._items.clear()
        self._print(self._colour(event["task"], "bold") + self._colour(f"  run {event['run']}", "dim"))

    def _on_paused(self, event: Mapping[str, Any]) -> None:
        hint = "" if self.has_paused or "`help`" in event["text"] else " Type a step, or `help`."
        self._is_paused = self.has_paused = True
        self._print(self._colour(event["text"] + hint, "bold"))

    def _on_unpaused(self, event: Mapping[str, Any]) -> None:
        self._is_paused = False

    def _on_shell(self, event: Mapping[str, Any]) -> None:
        for line in event["lines"]:
            self._print(printable(line))

    def _on_refused(self, event: Mapping[str, Any]) -> None:
        for line in event["text"].splitlines():
            self._print(self._colour(f"     {line}", "warn"))

    def _on_began(self, event: Mapping[str, Any]) -> None:
        self._action = f"  .. {event['step'] or '':>3} {printable(event['action'])}"
        self._progress("")

    def _on_event(self, event: Mapping[str, Any]) -> None:
        if event["symptom"]:
            self._progress(f"  ({printable(event['seen'])})")

    def _on_step(self, event: Mapping[str, Any]) -> None:
        self._steps += bool(event["step"])
        mark, colour = _MARKS.get(event["status"], ("--", "dim"))
        note = (
            f"{event['seconds']:.1f} s"
            if event["status"] in ("passed", "failed")
            else event["status"].replace("_", " ")
        )
        words = printable(event["action"])[:160]
        self._print(
            f"  {self._colour(mark, colour)} {event['step'] or '':>3} {words}{self._colour(f'  {note}', 'dim')}"
        )

    def _on_alert(self, event: Mapping[str, Any]) -> None:
        self._alerts += 1
        incident = Incident.from_json(event["incident"])
        self._print(self._colour(f"  !! {incident.step or '':>3} stuck: {incident.headline}", "warn"))
        self._detail("step", incident.action)
        self._detail("expected", incident.expected)
        self._detail("seen", "; ".join(incident.evidence[:3]))
        noticed = ", ".join(incident.detectors).replace("_", " ")
        self._detail("noticed", f"{noticed}: {incident.measures[0]}" if incident.measures else noticed)
        self._detail("diagnosis", diagnosis_words(incident))
        self._detail("gave up", given_up_words(incident))

    def _on_trying(self, event: Mapping[str, Any]) -> None:
        self._detail("trying", event["detail"] + (f" (from case {event['case']})" if event["case"] else ""))
        self._detail("gave up", ", ".join(event["gives_up"][:4]))

    def _on_restored(self, event: Mapping[str, Any]) -> None:
        self._detail("took back", f"{', '.join(event['beliefs'])}: {event['why']}")

    def _on_tried(self, event: Mapping[str, Any]) -> None:
        self._detail("result", f"worked, in {event['seconds']:.1f} s" if event["worked"] else "did not help")

    def _on_closed(self, event: Mapping[str, Any]) -> None:
        for reason in () if event["incident"]["resolved"] else event["incident"]["withheld"]:
            self._detail("held back", reason)

    def _on_question(self, event: Mapping[str, Any]) -> None:
        self._stream.write("\r\x1b[K" * self._live)
        if event["on_page"] and event["question"]["kind"] != "shell":
            self._print(self._colour(f"  ?  waiting for an answer on the page: {event['question']['text']}", "warn"))

    def _on_drift(self, event: Mapping[str, Any]) -> None:
        self._print(self._colour(f"  ~~ {event['step']:>3} drifting: {event['action']}: {event['drift']}", "warn"))

    def _on_warning(self, event: Mapping[str, Any]) -> None:
        self._print(self._colour(f"  ~~ warning: {event['text']}", "warn"))

    def _on_item(self, event: Mapping[str, Any]) -> None:
        self._items[status := event["status"].replace("_", " ")] += 1
        words = f'  == item "{event["key"]}": {status}'
        self._print(self._colour(words, "good" if status == "done" else "dim" if status == "held" else "bad"))

    def _on_thought(self, event: Mapping[str, Any]) -> None:
        self._detail("model", event["text"])

    def _on_note(self, event: Mapping[str, Any]) -> None:
        for line in event["text"].splitlines():
            self._print(f"     {printable(line)}")

    def _on_ended(self, event: Mapping[str, Any]) -> None:
        if self._is_shell and self._is_paused and not event["in_doubt"]:
            return
        status, colour = in_words(event["status"]), "good" if event["status"] == "passed" else "bad"
        counts = f"{counted(self._steps, 'step')}, {counted(self._alerts, 'alert')}, {event['at']:.1f} s"
        self._print(f"{self._colour(status, colour)}: {counts}")
        self._detail("items", ", ".join(f"{count} {name}" for name, count in self._items.items()), indent=2)
        self._detail("reason", event["reason"] or "", indent=2)
        for doubt in event["in_doubt"]:
            what = f"step {doubt['step']}, {doubt['action']}{with_values(doubt)}"
            self._detail("in doubt", f"{what}: it may have taken effect", indent=2)
        if event["screenshot"]:
            self._print(f"  {self._colour('picture   ', 'dim')}{printable(event['screenshot'])}")

    def _detail(self, label: str, text: str, indent: int = 9) -> None:
        width = max(shutil.get_terminal_size().columns - indent - 11, 30) if self._live else 10_000
        for number, line in enumerate(textwrap.wrap(printable(text), width)):
            self._print(" " * indent + self._colour(f"{'' if number else label:10}", "dim") + line)

    def _progress(self, note: str) -> None:
        if self._live:
            line = (self._action + note)[: shutil.get_terminal_size().columns - 1]
            self._stream.write(f"\r\x1b[K{self._colour(line, 'dim')}")
            self._stream.flush()

    def _print(self, line: str) -> None:
        print("\r\x1b[K" * self._live + line, file=self._stream, flush=True)

    def _colour(self, text: str, colour: str) -> str:
        return f"\x1b[{_COLOURS[colour]}m{printable(text)}\x1b[0m" if self._colours else printable(text)


def counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'s' * (count != 1)}"
