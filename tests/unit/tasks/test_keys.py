from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unstuck.batch.rows import read_rows
from unstuck.core.errors import TaskError, UnstuckError
from unstuck.core.items import ItemScope, identity, item_at, root_path, within_item
from unstuck.job.preparation import prepare
from unstuck.options import Options
from unstuck.tasks.check import check_task

PAY = 'steps: [{fill: Invoice, with: "${row.id}"}, {click: Pay}]'
KEY = 'key: "pay ${row.id}"'


@pytest.fixture
def check(load):
    def check_loop(keys=KEY, rows="id,sum\nA,1\nB,2", steps=PAY):
        Path("rows.csv").write_text(rows)
        return check_task(load(f"steps: [{{for_each: rows.csv, as: row, {keys}, {steps}}}]"), {})

    return check_loop


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"rows": "id,sum\nA,1\nB,2\nA ,3"}, '"pay A" occurs twice in rows.csv, in items 1 and 3'),
        ({"rows": "id,sum\n007,1\n7,2", "keys": 'key: "${row.id}"'}, "occurs twice"),
        ({"rows": "id,sum\nA,1\n,2\nC,9"}, "item 2 of rows.csv has an empty key"),
        ({"keys": "key: id"}, "the same for every item"),
        ({"keys": 'key: "${row.di}"'}, "no column"),
        ({"keys": "on_error: skip"}, "next"),
        ({"keys": "results: rows.csv"}, "would replace"),
        ({"keys": "results: rows.csv/out.csv"}, "cannot write"),
        ({"steps": 'steps: [{for_each: [a], key: "${item}", steps: [back]}]'}, "inside an item"),
    ],
)
def test_a_mistake_is_found_before_the_browser_starts(check, change, words):
    with pytest.raises(UnstuckError) as raised:
        check(**change)
    assert words in str(raised.value)


def test_only_a_loop_that_writes_without_a_key_is_warned_of(check):
    assert "has no `key`" in check("on_error: stop")[0]
    assert not check() and not check("on_error: stop", steps=PAY.replace("Pay", "Search"))
    assert not check("on_error: stop", steps=PAY.replace("Pay", "Pay, repeatable: true"))


def test_the_key_of_rows_is_a_column_in_any_case(load):
    Path("rows.csv").write_text("Invoice,sum\nA,1\nB,1")
    assert read_rows("rows.csv", None, None, "invoice").keys == ["A", "B"]
    assert "no --key" in read_rows("rows.csv", None, None, None).cautions(load("steps: [{click: Pay}]"))[0]
    with pytest.raises(TaskError, match="occurs twice"):
        read_rows("rows.csv", None, None, "sum")


def test_an_items_inputs_leave_out_secrets_dates_and_file_names(load):
    steps = """[{for_each: ["${file}"], as: row, key: "${row}", steps: [{say: "${day} ${month} ${PIN}"},
        {screenshot: "${shot}"}]}]"""
    task = load(f'secrets: [PIN]\nvars: {{day: "${{date:today}}"}}\nsteps: {steps}')
    prepared = prepare(task, Options({"file": "a", "month": "May", "PIN": "73914", "shot": "a.png"}))
    assert prepared.inputs.of({"id": "A"}, prepared.names) == {"id": "A", "${month}": "May"}


@given(st.text(), st.text())
def test_keys_share_an_id_only_if_they_are_the_same_key(one, other):
    scope = ItemScope("Pay", "https://shop.test")
    assert identity(identity(one)) == identity(one)
    assert (scope.id_of(one) == scope.id_of(other)) == (identity(one) == identity(other))
    assert scope.id_of(one) != ItemScope("Pay", "https://staging.test").id_of(one)
    path = f"{root_path(scope.id_of(one))}/step"
    assert (item_at(path), within_item(path), within_item("/step")) == (scope.id_of(one), "/step", "/step")
