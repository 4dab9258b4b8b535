"""A tolerant CSV parser. Cells stay strings, and error messages never include their contents."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from unstuck.core.errors import TaskError
from unstuck.core.task import Place
from unstuck.core.values import amounts
from unstuck.tasks.suggest import shown

_DELIMITERS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars"}
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*(?:\n|\Z)', re.IGNORECASE)
_TOTAL = re.compile(r"(?:grand )?totals?:?|sum:?", re.IGNORECASE)
_SAMPLE_ROWS = 60
_SAMPLE_CHARACTERS = 1_000_000
_MAX_TITLE_ROWS = 10


@dataclass(frozen=True, slots=True)
class Table:
    columns: tuple[str, ...]
    rows: list[dict[str, str]]
    warning: str = ""


@dataclass(slots=True)
class _Record:
    line: int
    cells: list[str]
    after_blank: bool

    @property
    def filled(self) -> int:
        return sum(1 for cell in self.cells if cell.strip())


@dataclass(frozen=True, slots=True)
class _Layout:
    delimiter: str
    titles: int = 0
    header_line: int = 0
    # Whether the row under the header has several cells, and whether every sampled row fits the header.
    plausible: bool = True
    regular: bool = True


def parse_table(text: str, file: str) -> Table:
    delimiters = list(_DELIMITERS)
    if declared := _SEP_LINE.match(text):
        text, delimiters = "\n" + text[declared.end() :], [declared[1]]
    if text.startswith("```"):
        raise TaskError(
            "this line is a Markdown code fence", "Delete the lines of ``` around the table.", Place(file, 1)
        )
    layout = _choose_layout(text[:_SAMPLE_CHARACTERS], delimiters, file)
    records = islice(_records(text, layout.delimiter, file, _is_spaced(text, layout)), layout.titles, None)
    return _table(records, file)


def table_of_cells(rows: list[list[str]], file: str) -> Table:
    """For a workbook, whose rows are all equally long and come with no separator to find."""
    width = max((at for row in rows for at, cell in enumerate(row, 1) if cell.strip()), default=0)
    is_blank = [False, *(not "".join(row).strip() for row in rows)]
    records = [_Record(at, row[:width], is_blank[at - 1]) for at, row in enumerate(rows, 1) if not is_blank[at]]
    tops = enumerate(records[: _MAX_TITLE_ROWS + 1])
    titles = next((at for at, each in tops if not _is_title(each, records[at + 1 : at + _SAMPLE_ROWS])), 0)
    return _table(iter(records[titles:]), file)


def _table(records: Iterator[_Record], file: str) -> Table:
    header = next(records, None)
    if header is None:
        raise TaskError("the table is empty", "Its first row must name the columns.", Place(file, 1))
    columns = _columns(header, file)
    rows, first, last = [], None, header
    for last in records:
        rows.append(_row(last, header, columns, file))
        first = first or last
    if first and len(rows) > 2 and _is_units(rows[0], rows[1:]):
        raise TaskError("this row holds units, not a record", "Delete this row.", Place(file, first.line))
    if len(rows) > 1 and (_is_total(rows[-1], rows[-2]) or _is_sum(rows[-1], rows[:-1])):
        raise TaskError("the last row is a total, not a record", "Delete this row.", Place(file, last.line))
    return Table(tuple(columns), rows)


def _is_total(row: dict[str, str], above: dict[str, str]) -> bool:
    """Tells a totals row from a record named Total: a totals row has blanks where the row above has values."""
    label = next((cell for cell in row.values() if cell.strip()), "")
    return bool(_TOTAL.fullmatch(label.strip())) and any(above[name] and not row[name] for name in row)


def _lacks_what_all_have(row: dict[str, str], others: list[dict[str, str]]) -> bool:
    return any(not cell.strip() and all(each[name].strip() for each in others) for name, cell in row.items())


def _is_units(row: dict[str, str], below: list[dict[str, str]]) -> bool:
    """It has words only, and only above numbers."""
    filled = [name for name, cell in row.items() if cell.strip()]
    is_unit = (not re.search(r"\d", row[name]) and all(amounts(each[name]) for each in below) for name in filled)
    return all(is_unit) and _lacks_what_all_have(row, below)


def _is_sum(row: dict[str, str], above: list[dict[str, str]]) -> bool:
    """With no label to go by, one of its cells is its column's sum."""
    if not _lacks_what_all_have(row, above):
        return False
    for name, cell in row.items():
        readings = [amounts(each[name]) for each in above if each[name].strip()]
        # Where a point may mark decimals or thousands, it does the same in the whole column.
        sums = {sum(map(pick, readings)) for pick in (min, max)} if readings and all(readings) else set()
        if (sums - {0}) & amounts(cell):
            return True
    return False


def _records(text: str, delimiter: str, file: str, spaced: bool = False, *, strict: bool = True) -> Iterator[_Record]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=spaced, strict=strict)
    line, after_blank = 1, False
    try:
        for cells in reader:
            blank = not "".join(cells).strip()
            if not blank:
                yield _Record(line, cells, after_blank)
            line, after_blank = reader.line_num + 1, blank
    except csv.Error as error:
        if not strict:
            return
        long = f", or a cell is over {csv.field_size_limit():,} characters" if "limit" in str(error) else ""
        fix = 'Put the whole cell in double quotes, and write a quote inside it as "".'
        raise TaskError(f"a quote in this row is not closed properly{long}", fix, Place(file, line)) from None


def _choose_layout(text: str, delimiters: list[str], file: str) -> _Layout:
    layouts = [layout for delimiter in delimiters if (layout := _try_layout(text, delimiter, file))]
    candidates = [layout for layout in layouts if layout.plausible] or [each for each in layouts if not each.titles]
    if not candidates:
        return _single_column_layout(text, delimiters)
    best, *others = sorted(candidates, key=lambda layout: (layout.header_line, not layout.regular))
    runner_up = others[0] if others else None
    # Nobody types a tab inside a header, so tabs need no tie-break.
    if runner_up and runner_up.regular and runner_up.header_line == best.header_line and best.delimiter != "\t":
        raise TaskError(
            f"the columns could be separated by {_DELIMITERS[best.delimiter]} or by {_DELIMITERS[runner_up.delimiter]}",
            f"Say which in a new first line: sep={best.delimiter} or sep={runner_up.delimiter}",
            Place(file, best.header_line),
        )
    return best


def _single_column_layout(text: str, delimiters: list[str]) -> _Layout:
    """A spreadsheet may pad a single column with empty ones, which reveals the delimiter."""
    first_line = text.lstrip("\n").partition("\n")[0]
    default = "," if "," in delimiters else delimiters[0]
    return _Layout(next((delimiter for delimiter in delimiters if first_line.endswith(delimiter)), default))


def _try_layout(text: str, delimiter: str, file: str) -> _Layout | None:
    """Where the header is with this delimiter, or None if it does not make several columns."""
    sample = list(islice(_records(text, delimiter, file, True, strict=False), _SAMPLE_ROWS))
    for titles, header in enumerate(sample[: _MAX_TITLE_ROWS + 1]):
        body = sample[titles + 1 :]
        if _is_title(header, body):
            continue
        regular = all(len(record.cells) == len(header.cells) for record in body)
        plausible = len(body[0].cells) > 1 if body else not titles or header.after_blank
        # Above a ragged table, a lone word is more likely the header of one column than a title.
        if titles and not regular and len(sample[0].cells) == 1 and not header.after_blank:
            plausible = all(len(record.cells) > 1 for record in body)
        return _Layout(delimiter, titles, header.line, plausible, regular)
    return None


def _is_title(record: _Record, below: list[_Record]) -> bool:
    if record.filled == 1:
        return not (len(record.cells) == 2 and record.cells[1].strip())
    # "Exported,today" is also a title if a blank row separates it from a wider table.
    return len(below) > 1 and below[0].after_blank and below[0].filled > record.filled and _all_as_wide(below)


def _all_as_wide(records: list[_Record]) -> bool:
    return all(len(record.cells) == len(records[0].cells) for record in records)


def _is_spaced(text: str, layout: _Layout) -> bool:
    """Whether the header is typed like `a, b, c`, so that the space is part of the separator."""
    header = next(
        islice(_records(text[:_SAMPLE_CHARACTERS], layout.delimiter, "", strict=False), layout.titles, None), None
    )
    later = [cell for cell in header.cells[1:] if cell] if header else []
    return bool(later) and all(cell.startswith(" ") for cell in later)


def _columns(header: _Record, file: str) -> dict[str, int]:
    columns: dict[str, int] = {}
    for index, cell in enumerate(header.cells):
        name = " ".join(cell.split())
        if name in columns:
            raise TaskError(f"two columns are named {shown(name)}", "Rename one.", Place(file, header.line))
        if name:
            columns[name] = index
    return columns


def _row(record: _Record, header: _Record, columns: dict[str, int], file: str) -> dict[str, str]:
    cells = record.cells
    if len(cells) != len(columns) or len(cells) != len(header.cells):
        _check_shape(record, header, columns, file)
    if len(columns) > 1 and cells == header.cells:
        raise TaskError("the header appears again here", "Delete this row.", Place(file, record.line))
    return {name: cells[index] for name, index in columns.items()}


def _check_shape(record: _Record, header: _Record, columns: dict[str, int], file: str) -> None:
    cells, needed, named = record.cells, max(columns.values()) + 1, columns.values()
    if len(cells) < needed or "".join(cells[len(header.cells) :]).strip():
        cause = f"this row has {len(cells)} cell(s), but the header on line {header.line} has {needed}"
        fix = "Give every row one cell for each column, and put a cell that holds the separator in double quotes."
        raise TaskError(cause, fix, Place(file, record.line))
    # An unnamed first column is a row index, as data frames write it.
    for index in range(1, min(len(cells), len(header.cells))):
        if cells[index].strip() and index not in named:
            cause = f"column {index + 1} has a value here, but no name in the header on line {header.line}"
            raise TaskError(cause, "Name the column, or delete it.", Place(file, record.line))
