"""The file of `--rows`: a job for each row."""

from __future__ import annotations

import json
import sys
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from unstuck.core.errors import TaskError
from unstuck.core.task import Task
from unstuck.engine.step_ids import segments
from unstuck.tasks.files import known_encoding
from unstuck.tasks.keys import ROW, keyed_loops, keys_in_column, seems_to_write
from unstuck.tasks.tables import read_table
from unstuck.terminal import printable


@dataclass(frozen=True, slots=True)
class JobRows:
    """Falsy for a command without `--rows`."""

    file: str | None = None
    cells: Sequence[dict[str, str]] = ()
    keys: Sequence[str] = ()

    def __bool__(self) -> bool:
        return bool(self.cells)

    def key_of(self, number: int) -> str | None:
        return self.keys[number - 1] if self.keys else None

    def variables(self, given: Mapping[str, object], secrets: Container[str] = ()) -> Iterator[dict[str, object]]:
        """Yield each row's variables. A column is available both as `${name}` and as `${row.name}`."""
        rows = self.cells
        for name in sorted(given.keys() & {ROW, *rows[0]}):
            raise TaskError(f"--rows sets `{name}` too", "Leave out that --var, or rename the column.", "--var")
        # A job's id leaves secrets out, so rows that differ only in secrets also count as duplicates.
        names = segments(json.dumps([cell for name, cell in row.items() if name not in secrets]) for row in rows)
        for row, name in zip(rows, names, strict=True):
            yield {**row, ROW: row, **given} | ({"copy of the row": name} if "-" in name else {})

    def cautions(self, task: Task) -> list[str]:
        if not self or self.keys or keyed_loops(task) or not seems_to_write(task.steps):
            return []
        return [f"{self.file}: the task writes and there is no --key, so the same command would repeat every row"]


def row_label(number: int, row: Mapping[str, str]) -> str:
    return f"row {number} ({next(iter(row.values()), '')[:40]})"


def read_rows(path: str | None, sheet: str | None, encoding: str | None, key: str | None) -> JobRows:
    if not path:
        if sheet or encoding or key:
            cause = "--sheet, --encoding and --key are for the file of --rows"
            raise TaskError(cause, "In a task, give them to `for_each`.")
        return JobRows()
    table = read_table(Path(path), path, sheet=sheet, encoding=encoding and known_encoding(encoding, "--encoding"))
    if not table.rows:
        raise TaskError("it has a header and no rows", "Give each job a row.", path)
    if table.warning:
        print(f"warning: {printable(table.warning)}", file=sys.stderr)
    return JobRows(path, table.rows, keys_in_column(table.rows, key, path) if key is not None else ())
