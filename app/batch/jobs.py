"""The jobs of a command: its tasks, or one task for each row of a table."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from unstuck.core.errors import TaskError
from unstuck.core.gate import origin_of
from unstuck.core.redaction import Redactor
from unstuck.core.task import Task
from unstuck.engine.position import digest
from unstuck.engine.preparation import Prepared, job_of, prepare
from unstuck.options import Options
from unstuck.recordings import load_each
from unstuck.tasks import limits
from unstuck.tasks.csv_reader import parse_table
from unstuck.tasks.files import read_text
from unstuck.tasks.variables import expand_url, resolve_names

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
        cell = next(iter(self.row.values()), "") if self.row else ""
        return self.prepared.redactor.clean(f"row {self.number} ({cell[:40]})") if self.row else self.prepared.task.name


def each_row(rows: Iterable[Mapping[str, str]], given: Mapping[str, object]) -> Iterator[dict[str, object]]:
    """A column is a variable by its own name, unless --var names it too, and is always a part of `row`."""
    seen = Counter[str]()
    for row in rows:
        seen[key := digest(json.dumps(row), 8)] += 1
        # Rows that are alike are jobs of their own.
        yield {**row, ROW: row, **given} | ({"copy of the row": str(seen[key])} if seen[key] > 1 else {})


def read_rows(path: str) -> list[dict[str, str]]:
    if not (rows := list(parse_table(read_text(Path(path), path, limits.TABLE_BYTES), path).rows)):
        raise TaskError("it has a header and no rows", "Give each job a row.", path)
    return rows


def only_task(tasks: list[Task]) -> Task:
    if len(tasks) != 1:
        raise TaskError(f"--rows is for one task, and {len(tasks)} are given", "Run each with a command of its own.")
    return tasks[0]


class Jobs:
    """All is checked when it is made. A row's job is made only when its turn nears."""

    def __init__(self, paths: list[str], rows: str | None, options: Options) -> None:
        tasks = [task for path in paths for task in load_each(path)]
        self._rows = read_rows(rows) if rows else []
        if self._rows:
            self._checked = [prepare(only_task(tasks), replace(options, vars=next(each_row(self._rows, options.vars))))]
        else:
            self._checked = [prepare(task, options) for task in tasks]
        self._given, self.first = options.vars, self._checked[0]

    def __len__(self) -> int:
        return len(self._rows or self._checked)

    @property
    def are_rows(self) -> bool:
        return bool(self._rows)

    def __iter__(self) -> Iterator[Job]:
        if not self._rows:
            yield from (Job(number, each) for number, each in enumerate(self._checked, 1))
        first = self.first
        for number, (row, given) in enumerate(zip(self._rows, each_row(self._rows, self._given), strict=True), 1):
            names, secrets = resolve_names(first.task, given, os.environ)
            # A column may itself be a secret.
            redactor = Redactor(secrets) if secrets.keys() & row.keys() else first.redactor
            options, job = replace(first.options, vars=given), job_of(first.task, names, redactor)
            yield Job(number, replace(first, options=options, names=names, redactor=redactor, job=job), row)
