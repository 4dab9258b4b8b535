from datetime import date, datetime, time, timedelta

import openpyxl
import pytest

from unstuck.core.errors import TaskError
from unstuck.tasks.cell_formats import shown
from unstuck.tasks.tables import read_table, write_output

HEADER = ["Invoice", "Amount"]


@pytest.mark.parametrize(
    ("value", "pattern", "text"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (123456789012, "General", "123456789012"),
        (1200.0, "General", "1200"),
        (42, "00000", "00042"),
        (1234567.505, "#,##0.00", "1,234,567.51"),
        (0.5, "#.##", ".5"),
        (0.155, "0%", "16%"),
        (-5, "#,##0.00_);(#,##0.00)", "(5.00)"),
        (-5, "0.00;[Red]0.00", "-5.00"),
        (-1200, '_("$"* #,##0_);_("$"* \\(#,##0\\);_("$"* "-"_);_(@_)', "$(1,200)"),
        (9.5, "#,##0.00\\ [$€-407]", "9.50 €"),
        (5551234567, "\\(000\\)\\ 000\\-0000", "(555) 123-4567"),
        (date(2027, 3, 4), "mm-dd-yy", "2027-03-04"),
        (datetime(2027, 3, 4, 14, 5), "dd/mm/yyyy\\ hh:mm", "04/03/2027 14:05"),
        (datetime(2027, 3, 4), "[$-409]d\\-mmm\\-yy;@", "4-Mar-27"),
        (time(14, 5), "h:mm AM/PM", "2:05 PM"),
        (timedelta(hours=37, minutes=30), "[h]:mm", "37:30"),
        (True, "General", "TRUE"),
    ],
)
def test_a_cell_is_read_as_it_is_shown(value, pattern, text):
    assert shown(value, pattern) == text


@pytest.fixture
def read(tmp_path):
    def read_rows(rows, change=lambda sheet: None, **reading):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        change(book.active)
        book.save(tmp_path / "rows.xlsx")
        return read_table(tmp_path / "rows.xlsx", "rows.xlsx", **reading).rows

    return read_rows


def add_sheet(sheet):
    sheet.parent.create_sheet("April").append(["Other"])
    sheet.parent["April"].append(["x"])


def test_titles_and_blank_rows_are_passed_over_and_a_sheet_can_be_chosen(read):
    assert read([["To pay"], [], HEADER, ["A1", 10], [], ["A2", 2.5]]) == [
        {"Invoice": "A1", "Amount": "10"},
        {"Invoice": "A2", "Amount": "2.5"},
    ]
    assert read([HEADER], add_sheet, sheet="april") == [{"Other": "x"}]


UNCLEAR = {
    "two sheets": ([["A2", 20]], add_sheet, "Name one"),
    "a sum": ([["A2", 20], [None, 30]], lambda sheet: None, "rows.xlsx:4: the last row is a total"),
    "a hidden row": (
        [["A2", 20]],
        lambda sheet: setattr(sheet.row_dimensions[2], "hidden", True),
        ":2: this row is hidden",
    ),
    "a sum's formula": ([["All", "=SUM(B2:B2)"]], lambda sheet: None, ":3: this row is a total"),
    "a formula": ([["A2", "=B2*2"]], lambda sheet: None, "B3 has a formula"),
    "an error": ([["A2", "#N/A"]], lambda sheet: None, "B3 holds the error"),
    "a fraction": ([], lambda sheet: setattr(sheet["B2"], "number_format", "# ?/?"), "B2 has the format"),
}


@pytest.mark.parametrize(("more", "change", "words"), UNCLEAR.values(), ids=UNCLEAR)
def test_what_is_unclear_is_refused(read, more, change, words):
    with pytest.raises(TaskError, match=words):
        read([HEADER, ["A1", 10], *more], change)


def test_what_is_written_stays_text(tmp_path):
    rows = [{"id": "007", "note": "=1+1"}, {"id": "#N/A", "note": "a\nb"}]
    write_output(tmp_path / "out.xlsx", rows)
    assert read_table(tmp_path / "out.xlsx", "out.xlsx").rows == rows
