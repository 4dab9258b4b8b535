"""Reads and writes .xlsx files."""

from __future__ import annotations

import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from xml.etree.ElementTree import ParseError

import openpyxl
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

from unstuck.core.errors import TaskError
from unstuck.core.task import Place
from unstuck.tasks import limits
from unstuck.tasks.cell_formats import shown
from unstuck.tasks.suggest import listed

_SUM = re.compile(r"=(?:SUM\(|SUBTOTAL\(\d+,)\$?([A-Z]+)\$?\d+:\$?\1\$?\d+\)")


def read_sheet(content: bytes, file: str, sheet: str | None) -> list[list[str]]:
    """Every row from the first, as the sheet shows it."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            size = sum(each.file_size for each in archive.infolist())
        if size > limits.TABLE_BYTES:
            raise TaskError("it is larger than the limit when it is unpacked", "Split it up.", Place(file))
        # A formula's text and its result cannot be had from one reading.
        with warnings.catch_warnings(action="ignore"):
            values, formulas = (openpyxl.load_workbook(io.BytesIO(content), data_only=each) for each in (True, False))
    except (zipfile.BadZipFile, KeyError, ValueError, OSError, ParseError):
        fix = "Save it as an Excel workbook (.xlsx), with no password."
        raise TaskError("this is not a workbook that can be read", fix, Place(file)) from None
    name = _chosen(values, file, sheet)
    return list(_rows(values[name], formulas[name], file))


def _chosen(book: Any, file: str, sheet: str | None) -> str:
    names = [each.title for each in book.worksheets]
    if sheet:
        if not (found := [name for name in names if name.casefold() == sheet.casefold()]):
            raise TaskError(f"it has no sheet `{sheet}`", f"Its sheets are {listed(names)}.", Place(file))
        return str(found[0])
    visible = (each for each in book.worksheets if each.sheet_state == "visible")
    filled = [each.title for each in visible if any(cell is not None for row in each.values for cell in row)]
    if len(filled) > 1:
        raise TaskError(f"it has the sheets {listed(filled)}", "Name one with `sheet`, or --sheet.", Place(file))
    return str([*filled, *names][0])


def _rows(sheet: Any, formulas: Any, file: str) -> Iterator[list[str]]:
    for number, (row, written) in enumerate(zip(sheet.iter_rows(), formulas.iter_rows(), strict=True), 1):
        place = Place(file, number)
        if any(each.value is not None for each in row) and sheet.row_dimensions[number].hidden:
            fix = "Clear the filter or unhide it, and delete the rows that are not to be done."
            raise TaskError("this row is hidden, so it is unclear whether it is meant", fix, place)
        if any(map(_sums_its_column, written)):
            raise TaskError("this row is a total, not a record", "Delete this row.", place)
        yield [_text(cell, formula, place) for cell, formula in zip(row, written, strict=True)]


def _sums_its_column(cell: Any) -> bool:
    found = _SUM.fullmatch(str(cell.value)) if cell.data_type == "f" else None
    return bool(found and found[1] == cell.column_letter)


def _text(cell: Any, formula: Any, place: Place) -> str:
    if cell.data_type == "e":
        raise TaskError(f"cell {cell.coordinate} holds the error {cell.value}", "Correct it.", place)
    # A formula whose result is an empty text is stored as a string.
    if formula.data_type == "f" and cell.value is None and cell.data_type == "n":
        fix = "Open the workbook in a spreadsheet and save it, or write the value itself."
        raise TaskError(f"cell {cell.coordinate} has a formula that was never calculated", fix, place)
    try:
        return shown(cell.value, cell.number_format)
    except (ValueError, ArithmeticError):
        cause = f"cell {cell.coordinate} has the format {cell.number_format}, which is not understood"
        raise TaskError(cause, "Format it as a plain number, a date or text.", place) from None


def as_workbook(rows: Iterable[Sequence[object]]) -> bytes:
    """Every text is stored as text, so that none becomes a formula or loses a leading zero."""
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()

    def as_cell(value: object) -> object:
        if value is None or isinstance(value, int | float):
            return value
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", str(value).encode(errors="replace").decode()))
        cell.data_type = "s"
        return cell

    for row in rows:
        sheet.append([as_cell(value) for value in row])
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()
