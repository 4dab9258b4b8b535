"""What a command says of its jobs: each as it goes, or for a crowd a line each, a progress bar and a summary."""

from __future__ import annotations

import contextlib
import json
import sys
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unstuck.batch.jobs import Job
from unstuck.core.incident import Result, in_words, worst_exit_code
from unstuck.core.ports import Listener
from unstuck.terminal import Terminal, counted, printable

if TYPE_CHECKING:
    from rich.progress import Progress

    from unstuck.runs.junit import Junit


class Teller:
    def __init__(self, total: int, *, is_crowd: bool, as_json: bool, junit: Path | None, table: Path | None) -> None:
        self._total, self._is_crowd, self._json, self._table = total, is_crowd, as_json, table
        self._began, self._counts = time.monotonic(), Counter[str]()
        self._rows: list[tuple[int, dict[str, object]]] = []
        self._bar: Progress | None = None
        self._junit: Junit | None = None
        if junit:
            from unstuck.runs.junit import Junit

            self._junit = Junit(junit)
        # Results are printed in the order of their jobs.
        self._early: dict[int, str] = {}
        self._printed = self.exit_code = 0
        # While a person is typing an answer, other jobs' lines wait.
        self._held: list[str] | None = None
        # The latest result that has each heal.
        self.healed: dict[str, Result] = {}

    @contextlib.contextmanager
    def telling(self) -> Iterator[None]:
        if self._is_crowd and sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import MofNCompleteColumn, Progress

            columns = (*Progress.get_default_columns(), MofNCompleteColumn())
            self._bar = Progress(
                *columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
            )
            self._bar.add_task("jobs", total=self._total)
        try:
            with self._bar or contextlib.nullcontext():
                yield
        finally:
            self._conclude()

    def listener(self, job: Job) -> Listener:
        def tell(event: Mapping[str, Any]) -> None:
            if event["type"] == "question":
                self.note(
                    f"{job.label} asks{' on the page: ' + event['question']['text'] if event['on_page'] else ':'}"
                )
            elif (
                event["type"] == "note" and event["text"] not in job.prepared.warnings[: None if job.number > 1 else 0]
            ):
                self.note(f"{job.label}: {event['text']}")
            if event["type"] == "question" and not event["on_page"]:
                self._held = []
            elif event["type"] == "answered":
                self._release()
            if self._bar and event["type"] in ("question", "answered"):
                (self._bar.stop if event["type"] == "question" else self._bar.start)()

        return tell if self._is_crowd else Terminal()

    def note(self, words: str) -> None:
        if self._held is not None:
            self._held.append(words)
            return
        with contextlib.suppress(OSError):
            print(printable(words), file=sys.stderr, flush=True)

    def _release(self) -> None:
        held, self._held = self._held or [], None
        for words in held:
            self.note(words)

    def finished(self, job: Job, result: Result, *, bad_input: bool) -> None:
        is_old = result.passed and not result.folder
        self._counts.update(["done before" if is_old else result.status])
        self._counts.update({"in doubt": len(result.in_doubt), "recovered": bool(result.passed and result.incidents)})
        self.exit_code = worst_exit_code(self.exit_code, 2 if bad_input else result.exit_code)
        if result.heals and len(self.healed) < 20:
            self.healed[json.dumps(result.heals)] = result
        if (self._is_crowd and not is_old) or not (result.folder or is_old):
            alerts = f", {counted(len(result.incidents), 'alert')}" * bool(result.incidents)
            status = in_words(result.status)
            self.note(f"{status:13} {job.label}  {result.seconds:.1f} s{alerts}  {result.reason or ''}".rstrip())
        if self._bar:
            self._bar.advance(self._bar.task_ids[0])
        if self._junit:
            self._junit.add(result, job.label if job.row else result.task)
        row = job.prepared.redactor.clean(dict(job.row or {}))
        if self._table:
            outputs = {
                name: value if isinstance(value, str) else json.dumps(value) for name, value in result.outputs.items()
            }
            told = {
                "status": result.status,
                "reason": result.reason,
                "in doubt": len(result.in_doubt),
                "run": result.run,
            }
            cells: dict[str, object] = {**row} or {"task": result.task}
            for source, more in (("output", outputs), ("result", told)):
                cells = cells | {f"{name} ({source})" if name in cells else name: more[name] for name in more}
            self._rows.append((job.number, cells))
        self._early[job.number] = json.dumps(result.to_dict() | ({"row": row} if row else {})) if self._json else ""
        while self._printed + 1 in self._early:
            self._printed += 1
            self._print(self._early.pop(self._printed))

    def _print(self, line: str) -> None:
        if line:
            print(line, flush=True)

    def _conclude(self) -> None:
        self._release()
        for number in sorted(self._early):
            self._print(self._early[number])
        if self._junit:
            self._junit.write()
        if self._table and self._rows:
            from unstuck.tasks.tables import write_output

            write_output(self._table, [row for _, row in sorted(self._rows, key=lambda each: each[0])])
        if self._is_crowd and self._counts:
            self._summarise()

    def _summarise(self) -> None:
        counts = self._counts
        endings = {each: counts[each] for each in ("passed", "done before", "failed", "needs_human")}
        endings["not started"] = self._total - sum(endings.values())
        told = ", ".join(f"{count} {name.replace('needs_', 'for a ')}" for name, count in endings.items() if count)
        self.note(f"{counted(self._total, 'job')} in {time.monotonic() - self._began:.0f} s: {told}")
        if counts["recovered"]:
            self.note(f"Of those that passed, {counts['recovered']} needed recovery.")
        if counts["in doubt"]:
            self.note(f"{counted(counts['in doubt'], 'write')} in doubt: look at the site before going on.")
        if left := self._total - counts["passed"] - counts["done before"]:
            self.note(f"To run only the {left} unfinished, give the same command with --resume.")
