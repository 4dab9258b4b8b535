"""The jobs of a command: its tasks, or one task for each row of a table."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from unstuck.batch.rows import JobRows, row_label
from unstuck.core.errors import TaskError
from unstuck.core.task import Task
from unstuck.job.preparation import Prepared, job_of, prepare, redactor_for, undated
from unstuck.options import Options
from unstuck.recordings import load_each
from unstuck.tasks.computed import DATE
from unstuck.tasks.variables import resolve_names


@dataclass(frozen=True, slots=True)
class Job:
    # From 1.
    number: int
    prepared: Prepared
    row: Mapping[str, str] | None = None

    @property
    def site(self) -> str:
        return self.prepared.scope.site

    @property
    def label(self) -> str:
        return self.prepared.redactor.clean(row_label(self.number, self.row)) if self.row else self.prepared.task.name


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

    def __init__(self, paths: list[str], rows: JobRows, options: Options) -> None:
        tasks = [task for path in paths for task in load_each(path)]
        self._rows = rows
        if rows:
            first = prepare(
                only_task(tasks), replace(options, vars=next(rows.variables(options.vars)), key=rows.key_of(1))
            )
            self._checked = [replace(first, warnings=first.warnings + rows.cautions(first.task))]
        else:
            self._checked = list(_guard_shared_ids(prepare(task, options) for task in tasks))
        self._given, self.first, self.table = options.vars, self._checked[0], rows.file

    def __len__(self) -> int:
        return len(self._rows.cells or self._checked)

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
        variables = self._rows.variables(self._given, first.task.secrets)
        # Every row has the date on which the batch began, and a secret's command is run only once.
        known, began = {name: str(first.names[name]) for name in first.task.secrets}, {DATE: first.names[DATE]}
        for number, (row, given) in enumerate(zip(self._rows.cells, variables, strict=True), 1):
            names, secrets = resolve_names(first.task, given | began, known)
            # A column may itself be a secret.
            redactor = redactor_for(first.task, names, secrets)
            options, job = (
                replace(first.options, vars=given, item=row, key=self._rows.key_of(number)),
                job_of(first.task, undated(first.task, given, names), redactor),
            )
            yield Job(number, replace(first, options=options, names=names, redactor=redactor, job=job), row)
