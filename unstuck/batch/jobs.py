"""The jobs of a command: its tasks, or one task for each row of a table."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from unstuck.core.errors import TaskError
from unstuck.core.safety.gate import origin_of
from unstuck.core.task import Task
from unstuck.engine.step_ids import segments
from unstuck.job.preparation import Prepared, job_of, prepare, redactor_for, undated
from unstuck.options import Options
from unstuck.recordings import load_each
from unstuck.tasks.computed import DATE
from unstuck.tasks.files import known_encoding
from unstuck.tasks.tables import read_table
from unstuck.tasks.variables import expand_url, resolve_names
from unstuck.terminal import printable

ROW = "row"


@dataclass(frozen=True, slots=True)
class Job:
    # From 1.
    number: int
    prepared: Prepared
    row: Mapping[str, str] | None = None

    @property
    def site(self) -> str:
        task = self.prepared.task
        first = task.start or next((step.value for step in task.steps[:3] if step.verb == "goto"), None) or ""
        try:
            return origin_of(expand_url(first, self.prepared.names, task.place))
        except (TaskError, ValueError):
            return ""

    @property
    def label(self) -> str:
        return self.prepared.redactor.clean(row_label(self.number, self.row)) if self.row else self.prepared.task.name


def row_label(number: int, row: Mapping[str, str]) -> str:
    return f"row {number} ({next(iter(row.values()), '')[:40]})"


def each_row(
    rows: Sequence[Mapping[str, str]], given: Mapping[str, object], secrets: Container[str] = ()
) -> Iterator[dict[str, object]]:
    """Yield each row's variables. A column is available both as `${name}` and as `${row.name}`."""
    for name in sorted(given.keys() & {ROW, *rows[0]}):
        raise TaskError(f"--rows sets `{name}` too", "Leave out that --var, or rename the column.", "--var")
    # A job's id leaves secrets out, so rows that differ only in secrets also count as duplicates.
    names = segments(json.dumps([cell for name, cell in row.items() if name not in secrets]) for row in rows)
    for row, name in zip(rows, names, strict=True):
        yield {**row, ROW: row, **given} | ({"copy of the row": name} if "-" in name else {})


def read_rows(path: str | None, sheet: str | None = None, encoding: str | None = None) -> list[dict[str, str]]:
    if not path:
        if sheet or encoding:
            raise TaskError("--sheet and --encoding are for the file of --rows", "In a task, give them to `for_each`.")
        return []
    table = read_table(Path(path), path, sheet=sheet, encoding=encoding and known_encoding(encoding, "--encoding"))
    if not table.rows:
        raise TaskError("it has a header and no rows", "Give each job a row.", path)
    if table.warning:
        print(f"warning: {printable(table.warning)}", file=sys.stderr)
    return table.rows


def only_task(tasks: list[Task]) -> Task:
    if len(tasks) != 1:
        raise TaskError(f"--rows is for one task, and {len(tasks)} are given", "Run each with a command of its own.")
    return tasks[0]


def _guard_shared_ids(jobs: Iterable[Prepared]) -> Iterator[Prepared]:
    """Different tasks with the same job id share a ledger, so neither may resume or clear the other's."""
    first_of: dict[str, str] = {}
    for each in jobs:
        first = first_of.setdefault(each.job, file := each.task.place.file)
        if os.path.realpath(first) == os.path.realpath(file):
            yield each
        elif each.options.resume:
            cause = f"{first} has the same name, start and variables, so --resume cannot tell whose steps are done"
            raise TaskError(cause, "Resume only the one that stopped, and then give each a `name` of its own.", file)
        else:
            yield replace(each, options=replace(each.options, fresh=False))


class Jobs:
    """The jobs of one command. Input is validated up front, and each row's job is built lazily."""

    def __init__(self, paths: list[str], rows: str | None, options: Options, **reading: str | None) -> None:
        """`reading` are the `sheet` and the `encoding` of the rows."""
        tasks = [task for path in paths for task in load_each(path)]
        self._rows = read_rows(rows, **reading)
        if self._rows:
            self._checked = [prepare(only_task(tasks), replace(options, vars=next(each_row(self._rows, options.vars))))]
        else:
            self._checked = list(_guard_shared_ids(prepare(task, options) for task in tasks))
        self._given, self.first, self.table = options.vars, self._checked[0], rows

    def __len__(self) -> int:
        return len(self._rows or self._checked)

    @property
    def are_rows(self) -> bool:
        return bool(self._rows)

    @property
    def name(self) -> str:
        """An id for this task and this rows file. It does not depend on the file's contents."""
        names = {**self._given, "rows": os.path.realpath(self.table or "")}
        return job_of(self.first.task, names, self.first.redactor)

    def __iter__(self) -> Iterator[Job]:
        if not self._rows:
            yield from (Job(number, each) for number, each in enumerate(self._checked, 1))
            return
        first = self.first
        variables = each_row(self._rows, self._given, first.task.secrets)
        # Every row has the date on which the batch began, and a secret's command is run only once.
        known, began = {name: str(first.names[name]) for name in first.task.secrets}, {DATE: first.names[DATE]}
        for number, (row, given) in enumerate(zip(self._rows, variables, strict=True), 1):
            names, secrets = resolve_names(first.task, given | began, known)
            # A column may itself be a secret.
            redactor = redactor_for(first.task, names, secrets)
            options, job = (
                replace(first.options, vars=given),
                job_of(first.task, undated(first.task, given, names), redactor),
            )
            yield Job(number, replace(first, options=options, names=names, redactor=redactor, job=job), row)
