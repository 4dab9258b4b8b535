"""The lists that `for_each` reads and the files that `extract` writes."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from unstuck.core.errors import TaskError
from unstuck.core.files import write_whole
from unstuck.core.task import Place, Step
from unstuck.tasks import limits
from unstuck.tasks.csv_reader import Table, parse_table, table_of_cells
from unstuck.tasks.files import read_bytes, text_of
from unstuck.tasks.grammar import OUTPUT_SUFFIXES, TABLE_SUFFIXES
from unstuck.tasks.references import as_text, is_list, look_up, whole_reference
from unstuck.tasks.variables import expand, expand_step

Item = str | Mapping[str, str]

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NEGATIVE_NUMBER = re.compile(r"-[$€£¥]?[.,]?\d[\d.,' \xa0\u202f]*(?:[eE][-+]?\d+|[%$€£¥])?|-")


def items_of(
    step: Step, names: Mapping[str, object], folder: Path, warn: Callable[[str], None] = lambda text: None
) -> Sequence[Item]:
    """Return the items of a `for_each` step that has not been expanded yet."""
    if step.items is not None:
        return expand_step(Step(step.verb, items=step.items, place=step.place), names).items or ()
    if reference := whole_reference(step.value or ""):
        value: Any = look_up(reference, names, step.place)
        if is_list(value):
            return [_item(item, reference, step.place) for item in value]
    if (table := table_of(step, names, folder)).warning:
        warn(table.warning)
    return table.rows


def table_of(step: Step, names: Mapping[str, object], folder: Path) -> Table:
    # Messages name the file as the task wrote it, so they show no variable's value.
    written = step.value or ""
    file = expand(written, names, step.place)
    if not file.lower().endswith(TABLE_SUFFIXES):
        fix = "Give it a list, such as one from `extract` with `all`, or the name of a .csv or .xlsx file."
        raise TaskError(f"{written} is neither a list nor a CSV file", fix, step.place)
    sheet = step.sheet and expand(step.sheet, names, step.place)
    return read_table(folder / file, written, step.place, sheet=sheet, encoding=step.encoding)


def read_table(
    path: Path, label: str, named_at: Place | None = None, *, sheet: str | None = None, encoding: str | None = None
) -> Table:
    content = read_bytes(path, label, limits.TABLE_BYTES, named_at)
    if path.suffix.lower() == ".xlsx":
        from unstuck.tasks.workbooks import read_sheet

        return table_of_cells(read_sheet(content, label, sheet), label)
    if sheet:
        raise TaskError(f"{label} is no workbook, so it has no sheets", "Leave out `sheet`.", named_at or label)
    text, is_default = text_of(content, label, encoding)
    if not (is_default and (first := re.search(r"[^\0-\x7f]", text))):
        return parse_table(text, label)
    place = Place(label, text.count("\n", 0, first.start()) + 1)
    warning = f'{place}: this is not UTF-8, so it was read as Windows-1252. If "{first[0]}" is wrong, set `encoding`'
    return replace(parse_table(text, label), warning=warning)


def _item(item: object, reference: str, place: Place) -> Item:
    if isinstance(item, Mapping):
        # Nested lists and mappings are kept for inner loops.
        row: dict[str, Any] = {str(column): "" if cell is None else cell for column, cell in item.items()}
        return {
            column: cell if is_list(cell) or isinstance(cell, Mapping) else as_text(cell, reference, place)
            for column, cell in row.items()
        }
    if is_list(item):
        raise TaskError(f"an item of ${{{reference}}} is itself a list", "Name its parts, as in {name: Ada}.", place)
    return as_text(item, reference, place)


def write_output(path: str | Path, value: object, *, column: str = "value") -> None:
    """Write the file atomically. In a table, plain strings go under the header `column`."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in OUTPUT_SUFFIXES:
        raise TaskError("cannot tell the format of the file to write", "End its name in .csv, .xlsx or .json.")
    if suffix == ".xlsx":
        from unstuck.tasks.workbooks import as_workbook

        write_whole(path, as_workbook(_as_rows(value, column)))
        return
    text = json.dumps(value, ensure_ascii=False, indent=2) + "\n" if suffix == ".json" else _as_csv(value, column)
    # A page can hold half a surrogate pair, which UTF-8 cannot.
    write_whole(path, text.encode("utf-8", "replace"))


def result_cells(
    row: Mapping[str, object], outputs: Mapping[str, object], summary: Mapping[str, object]
) -> dict[str, object]:
    """One row of a results file. A column whose name is already taken gets a suffix."""
    cells: dict[str, object] = {}
    for source, more in (("", row), ("output", outputs), ("result", summary)):
        plain = {name: json.dumps(each) if isinstance(each, list | dict) else each for name, each in more.items()}
        cells = cells | {f"{name} ({source})" if name in cells else name: plain[name] for name in plain}
    return cells


def _as_rows(value: object, column: str) -> list[list[object]]:
    items = value if isinstance(value, list | tuple) else [value]
    rows = [item if isinstance(item, Mapping) else {column: item} for item in items]
    columns = list(dict.fromkeys(name for row in rows for name in row))
    return [columns, *([row.get(name) for name in columns] for row in rows)] if columns else []


def _as_csv(value: object, column: str) -> str:
    csv.writer(buffer := io.StringIO()).writerows(map(_escape_formula, row) for row in _as_rows(value, column))
    return buffer.getvalue()


def _escape_formula(cell: object) -> str:
    text = "" if cell is None else str(cell)
    return "'" + text if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text
