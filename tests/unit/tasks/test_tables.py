import json

import pytest

from unstuck.core.errors import SetupError, TaskError
from unstuck.core.task import Step
from unstuck.tasks.tables import items_of, write_output

ROWS = [{"id": "007", "price": "1,20"}, {"id": "Zoë", "price": "2,50"}]


@pytest.fixture
def read(tmp_path):
    def read_rows(text, encoding="utf-8"):
        (tmp_path / "rows.csv").write_bytes(text.encode(encoding))
        return items_of(Step("for_each", value="rows.csv"), {}, tmp_path)

    return read_rows


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        'id,price\n007,"1,20"\nZoë,"2,50"',
        'id, price\n007, "1,20"\nZoë, "2,50"',
        "id;price\r\n007;1,20\r\n;\r\n\r\nZoë;2,50\r\n",
        "id\tprice\r007\t1,20\rZoë\t2,50",
        "sep=:\nid:price\n007:1,20\nZoë:2,50",
        "Prices, March\nid;price\n007;1,20\nZoë;2,50",
        "Prices;;\n;;\nid ;price;\n007;1,20;\nZoë;2,50;",
        ";id;price\n0;007;1,20\n1;Zoë;2,50",
    ],
)
def test_equivalent_files_read_alike(read, text, encoding):
    assert read(text, encoding) == ROWS


@pytest.mark.parametrize("text", ['to\na;b\n"c,d"\ne\n', 'to,\na;b,\n"c,d",\ne,\n'])
def test_one_column(read, text):
    assert read(text) == [{"to": "a;b"}, {"to": "c,d"}, {"to": "e"}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "1: the table is empty"),
        ('a,b\n"1\n1",2\n\n3\n', "5: this row has 1"),
        ("a,b\n1\n2,3\n", "2: this row has 1"),
        ("a;b\n1;2,0\n3;4,0;5\n", "3: this row has 3"),
        ("name\nAda\nSmith, John\n", "3: this row has 2"),
        ("name\nSmith, John\nDoe, Jane\nAda\n", "2: this row has 2"),
        ("a,b,\n1,2,3\n", "2: column 3"),
        ("a,b,c\nx,y,2\nTotal,,2\n", "3: the last row is a total"),
        ("```csv\na,b\n1,2\n```", "1: this line is a Markdown"),
        ("a,a\n1,2\n", "1: two columns"),
        ('a,b\n1,"2\n3,4\n', "2: a quote"),
        ("a,b\n1,2\na,b\n", "3: the header appears again"),
        ("a;b,c\n1;2,3\n", "1: the columns could be separated"),
    ],
)
def test_doubtful_tables_are_refused(read, text, message):
    with pytest.raises(TaskError) as caught:
        read(text)
    assert str(caught.value).startswith(f"rows.csv:{message}")


def test_a_hundred_thousand_rows(read):
    rows = read("a,b\n" + "".join(f"{number},x\n" for number in range(100_000)))
    assert (len(rows), rows[-1]) == (100_000, {"a": "99999", "b": "x"})


def test_lists(tmp_path):
    names = {"a": "${b}", "list": [1, {"k": 2}]}
    assert items_of(Step("for_each", items=("${a}", {"k": "${a}"})), names, tmp_path) == ("${b}", {"k": "${b}"})
    assert items_of(Step("for_each", value="${list}"), names, tmp_path) == ["1", {"k": "2"}]
    with pytest.raises(TaskError, match="neither a list nor"):
        items_of(Step("for_each", value="${a}"), names, tmp_path)


def test_formulas_are_defused_in_csv_only(tmp_path):
    cells = ["=1+1", "@a", "+1", "-1+A1", " =1", "-5", "-1.5e3"]
    write_output(tmp_path / "new" / "a.csv", cells)
    write_output(tmp_path / "a.json", cells)
    written = (tmp_path / "new" / "a.csv").read_text().splitlines()
    assert written == ["value", "'=1+1", "'@a", "'+1", "'-1+A1", "' =1", "-5", "-1.5e3"]
    assert json.loads((tmp_path / "a.json").read_text()) == cells


def test_rows_share_all_their_columns(tmp_path):
    write_output(tmp_path / "a.csv", [{"a": "1"}, {"=b": "2"}])
    assert (tmp_path / "a.csv").read_text() == "a,'=b\n1,\n,2\n"


def test_a_failed_write_leaves_nothing_behind(tmp_path):
    (tmp_path / "a.csv").mkdir()
    with pytest.raises(SetupError, match="cannot write"):
        write_output(tmp_path / "a.csv", "x")
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


@pytest.mark.parametrize("text", ["id,sum\nA,10\nB,20\n,30\n", "id;vat;sum\nA;1;1.000,50\nB;2;2\nGesamt;;1.002,50\n"])
def test_a_row_that_adds_up_the_others_is_refused_whatever_its_label(read, text):
    with pytest.raises(TaskError, match=r"rows\.csv:4: the last row is a total"):
        read(text)


def test_a_row_of_units_is_refused(read):
    with pytest.raises(TaskError, match=r"rows\.csv:2: this row holds units"):
        read("id,sum\n,EUR\nA,10\nB,20\n")


@pytest.mark.parametrize("last", ["C,30", ",31"])
def test_a_record_that_only_resembles_a_sum_is_kept(read, last):
    assert len(read(f"id,sum\nA,10\nB,20\n{last}\n")) == 3


def test_a_legacy_encoding_is_named_or_warned_of(tmp_path):
    (tmp_path / "rows.csv").write_bytes("name\nAda\nŁukasz\n".encode("cp1250"))
    warnings = []
    assert items_of(Step("for_each", value="rows.csv", encoding="cp1250"), {}, tmp_path, warnings.append)[1] == {
        "name": "Łukasz"
    }
    assert not warnings
    items_of(Step("for_each", value="rows.csv"), {}, tmp_path, warnings.append)
    assert warnings[0].startswith("rows.csv:3: this is not UTF-8") and '"£"' in warnings[0]
