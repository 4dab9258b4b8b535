"""Prints a batch's progress, and writes its result files."""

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
from unstuck.core.incident import Result, fields_of, in_words, worst_exit_code
from unstuck.core.ports import Listener
from unstuck.terminal import Terminal, counted, printable

if TYPE_CHECKING:
    from rich.progress import Progress

    from unstuck.runs.junit import Junit


class ProgressReporter:
    """Prints every step of each job or, when `compact`, one line per job with a progress bar and a summary."""

    def __init__(self, total: int, *, compact: bool, as_json: bool, junit: Path | None, table: Path | None) -> None:
        self._total, self._compact, self._json, self._table = total, compact, as_json, table
        self._began, self._counts = time.monotonic(), Counter[str]()
        self._rows: list[tuple[int, dict[str, object]]] = []
        self._bar: Progress | None = None
        self._junit: Junit | None = None
        if junit:
            from unstuck.runs.junit import Junit

            self._junit = Junit(junit)
        # Results that finished early wait here, so that they are printed in job order.
        self._early: dict[int, str] = {}
        self._printed = self.exit_code = 0
        self._are_keyed = False
        # Other jobs' lines are held back while a person is typing an answer.
        self._held: list[str] | None = None
        # The latest result that has each heal.
        self.healed: dict[str, Result] = {}

    @contextlib.contextmanager
    def reporting(self) -> Iterator[None]:
        if self._compact and sys.stderr.isatty():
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
            self._finish()

    def listener(self, job: Job) -> Listener:
        def on_event(event: Mapping[str, Any]) -> None:
            if event["type"] == "question":
                self.note(
                    f"{job.label} asks{' on the page: ' + event['question']['text'] if event['on_page'] else ':'}"
                )
            elif (
                event["type"] in ("note", "refused")
                and event["text"] not in job.prepared.warnings[: None if job.number > 1 else 0]
            ):
                self.note(f"{job.label}: {event['text']}")
            if event["type"] == "question" and not event["on_page"]:
                self._held = []
            elif event["type"] == "answered":
                self._release()
            if self._bar and event["type"] in ("question", "answered"):
                (self._bar.stop if event["type"] == "question" else self._bar.start)()

        return on_event if self._compact else Terminal()

    def note(self, message: str) -> None:
        if self._held is not None:
            self._held.append(message)
            return
        with contextlib.suppress(OSError):
            print(printable(message), file=sys.stderr, flush=True)

    def _release(self) -> None:
        held, self._held = self._held or [], None
        for message in held:
            self.note(message)

    def finished(self, job: Job, result: Result, *, bad_input: bool) -> None:
        self._are_keyed = bool(job.prepared.options.key)
        done_before = result.passed and not result.folder
        self._counts.update(["done before" if done_before else result.status])
        self._counts.update({"in doubt": len(result.in_doubt), "recovered": bool(result.passed and result.incidents)})
        self.exit_code = worst_exit_code(self.exit_code, 2 if bad_input else result.exit_code)
        if result.heals and len(self.healed) < 20:
            self.healed[json.dumps(result.heals)] = result
        # A job that never started has no record, so its own listener printed nothing.
        if (not done_before or result.warnings) and (self._compact or not result.folder):
            self.note(_status_line(job, result))
        if self._bar:
            self._bar.advance(self._bar.task_ids[0])
        if self._junit:
            self._junit.add(result, job.label if job.row else result.task)
        row = job.prepared.redactor.clean_output(dict(job.row or {}))
        if self._table:
            self._rows.append((job.number, results_row(result, row)))
        self._print_in_order(job.number, result, row)

    def _print_in_order(self, number: int, result: Result, row: dict[str, str]) -> None:
        self._early[number] = json.dumps(fields_of(result) | ({"row": row} if row else {})) if self._json else ""
        while self._printed + 1 in self._early:
            self._printed += 1
            self._print(self._early.pop(self._printed))

    def _print(self, line: str) -> None:
        if line:
            print(line, flush=True)

    def _finish(self) -> None:
        self._release()
        for number in sorted(self._early):
            self._print(self._early[number])
        if self._junit:
            self._junit.write()
        if self._table and self._rows:
            from unstuck.tasks.tables import write_output

            write_output(self._table, [row for _, row in sorted(self._rows, key=lambda each: each[0])])
        if self._compact and self._counts:
            self._summarise()

    def _summarise(self) -> None:
        counts = self._counts
        endings = {each: counts[each] for each in ("passed", "done before", "failed", "needs_human")}
        endings["not started"] = self._total - sum(endings.values())
        totals = ", ".join(f"{count} {name.replace('needs_', 'for a ')}" for name, count in endings.items() if count)
        self.note(f"{counted(self._total, 'job')} in {time.monotonic() - self._began:.0f} s: {totals}")
        if counts["recovered"]:
            self.note(f"Of those that passed, {counts['recovered']} needed recovery.")
        if counts["in doubt"]:
            self.note(f"{counted(counts['in doubt'], 'write')} in doubt: look at the site before going on.")
        if left := self._total - counts["passed"] - counts["done before"]:
            how = "again" if self._are_keyed else "with --resume"
            self.note(f"To run only the {left} unfinished, give the same command {how}.")


def _status_line(job: Job, result: Result) -> str:
    alerts = f", {counted(len(result.incidents), 'alert')}" if result.incidents else ""
    return f"{in_words(result.status):13} {job.label}  {result.seconds:.1f} s{alerts}  {_remark(result)}".rstrip()


def _remark(result: Result) -> str:
    return result.reason or "; ".join(f"warning: {each}" for each in result.warnings)


def results_row(result: Result, row: dict[str, str]) -> dict[str, object]:
    """One row of the --results file."""
    from unstuck.tasks.tables import result_cells

    outputs = {name: value if isinstance(value, str) else json.dumps(value) for name, value in result.outputs.items()}
    summary = {
        "status": result.status,
        "reason": _remark(result) or None,
        "in doubt": len(result.in_doubt),
        "run": result.run,
    }
    return result_cells(row or {"task": result.task}, outputs, summary)
