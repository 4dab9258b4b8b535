"""What `--resume` does with a file that has changed since its run passed."""

from contextlib import closing

import pytest

from fixtures.fake_page import Control, Page, Reply
from tests.unit.agent.fake_run import OK, play, post, show, text_field
from unstuck.core.errors import SetupError
from unstuck.recovery.storage.store import Store

LOOP = '{for_each: rows.csv, steps: [{fill: Invoice, with: "${item}"}, {click: Pay, expect: Paid}]}'


@pytest.fixture
def pay(tmp_path):
    def pay_rows(rows, steps=LOOP, replies=(OK,), resume=True, **options):
        (tmp_path / "rows.csv").write_text("\n".join(["invoice", *rows]))
        buttons = [Control(name, post("/pay", *replies, then=show("Paid"))) for name in ("Pay", "Post batch")]
        played = play(tmp_path, Page("Pay", [text_field("Invoice"), *buttons]), steps, store, resume=resume, **options)
        return played.result.status, [each.form["Invoice"] for each in played.writes]

    with closing(Store(":memory:")) as store:
        yield pay_rows


def test_only_new_rows_are_done_even_if_that_takes_two_runs(pay):
    assert pay(["A1"]) == ("passed", ["A1"])
    assert pay(["B7", "A1", "B8"], replies=(OK, Reply(422))) == ("failed", ["B7", "B8"])
    assert pay(["B7", "A1", "B8"]) == ("passed", ["B8"])
    assert pay(["B7", "A1", "B8"]) == pay(["A1"]) == ("passed", [])


@pytest.mark.parametrize(
    ("steps", "rows", "words"),
    [(LOOP, ["A01", "B7"], "changed or gone"), (f"{LOOP}, {{click: Post batch}}", ["A1", "B7"], "outside its loop")],
)
def test_new_rows_are_never_passed_over(pay, steps, rows, words):
    assert pay(["A1"], steps)[0] == "passed"
    with pytest.raises(SetupError, match=words):
        pay(rows, steps)


def test_a_run_says_that_it_repeats_the_writes_of_an_unfinished_one(pay):
    pay(["A1", "A2"], replies=(OK, Reply(422)), resume=False)
    events = []
    assert pay(["A1", "A2"], resume=False, listeners=[events.append]) == ("passed", ["A1", "A2"])
    assert any("makes again" in each["text"] for each in events if each["type"] == "note")


def test_a_keyed_task_that_wrote_outside_its_loop_is_not_passed_off_as_finished(pay):
    steps = LOOP.replace("steps:", 'key: "${item}", steps:') + ", {click: Post batch}"
    assert pay(["A1"], steps) == ("passed", ["A1", "A1"])
    assert pay(["A1"], steps) == ("passed", [])
    with pytest.raises(SetupError, match="without --resume"):
        pay(["A1", "B7"], steps)
    assert pay(["A1", "B7"], steps, resume=False) == ("passed", ["B7", "B7"])
