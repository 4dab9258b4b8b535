"""Dates, one-time codes, comparisons, and where secrets come from."""

from datetime import UTC, datetime

import pytest

from unstuck.core.comparisons import compare
from unstuck.core.errors import SetupError, TaskError
from unstuck.core.task import Place
from unstuck.job.preparation import prepare
from unstuck.options import Options
from unstuck.tasks import variables
from unstuck.tasks.computed import DATE
from unstuck.tasks.secrets import secret_from

THURSDAY = datetime(2028, 3, 2, 1, 5, tzinfo=UTC)


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("yesterday", "2028-03-01"),
        ("end of last month:%d.%m.%Y", "29.02.2028"),
        ("Start of last quarter", "2027-10-01"),
        ("end of this year", "2028-12-31"),
        ("start of this week:%a %d", "Mon 28"),
        ("end of next week", "2028-03-12"),
        ("2 weeks ago", "2028-02-17"),
        ("now:%H:%M", "01:05"),
    ],
)
def test_dates(written, text):
    assert variables.expand(f"${{date:{written}}}", {DATE: THURSDAY}, Place()) == text


@pytest.mark.parametrize(
    ("task", "words"),
    [
        ('steps: [{say: "${date:last tuesday}"}]', "names no date"),
        ('steps: [{say: "${date:today:DD.MM.YYYY}"}]', "unknown format"),
        ('{secrets: [SEED], steps: [{say: "${totp:SEED}"}]}', "whole value of a `fill`"),
        ('steps: [{fill: Code, with: "${totp:SEED}"}]', "is no secret"),
        ('{secrets: [SEED], steps: [{fill: Code, with: "${totp:SEED}"}]}', "not the seed"),
        ("steps: [{if: {compare: [1, over, 2]}, then: []}]", "a relation"),
        ("steps: [{for_each: a.csv, encoding: klingon, steps: [back]}]", "not an encoding"),
        ("steps: [{extract: a, from: A, to: task.yaml/a.csv}]", "cannot write"),
        ('steps: [{ask: Which, as: n}, {download: A, to: "task.yaml/${n}.pdf"}]', "cannot write"),
    ],
)
def test_mistakes_are_found_before_the_browser_starts(load, task, words):
    with pytest.raises((TaskError, SetupError), match=words):
        prepare(load(task), Options({"SEED": "not base 32!"}))


def test_tomorrows_run_is_the_same_job(load, monkeypatch):
    task = load('{vars: {day: "${date:today}"}, steps: [{say: "${day}"}]}')
    today = prepare(task, Options())
    monkeypatch.setattr(variables, "_now", lambda task: THURSDAY)
    later = prepare(task, Options())
    assert (later.job, later.names["day"]) == (today.job, "2028-03-02")


@pytest.mark.parametrize(
    ("left", "relation", "right", "holds"),
    [
        ("$1,200.50", ">", "999", True),
        ("1.200,50 €", "=", "1200.5", True),
        ("-4", "<", "3", True),
        ("1.234", "<", "5000", True),
        ("2027-03-04", "<", "2027-11-01", True),
        ("Paid ", "=", "paid", True),
        ("Unpaid", "starts with", "paid", False),
        ("7", "!=", "seven", True),
    ],
)
def test_comparing(left, relation, right, holds):
    assert compare(left, relation, right) is holds


@pytest.mark.parametrize(("left", "words"), [("1.234", "marks decimals"), ("none", "neither two numbers")])
def test_a_comparison_is_never_guessed(left, words):
    with pytest.raises(TaskError, match=words):
        compare(left, ">", "100")


def test_a_secret_comes_from_a_file_or_a_command(tmp_path):
    (file := tmp_path / "key").write_bytes(b"\xef\xbb\xbfs3cret \r\n")
    assert secret_from({"KEY_FILE": str(file)}, "KEY", Place()) == "s3cret "
    assert secret_from({"KEY_COMMAND": "echo s3cret"}, "KEY", Place()) == "s3cret"
    with pytest.raises(TaskError, match="KEY_COMMAND: it ended with exit code 3") as caught:
        secret_from({"KEY_COMMAND": "echo s3cret; exit 3"}, "KEY", Place())
    assert "s3cret" not in str(caught.value)
