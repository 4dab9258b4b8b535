import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unstuck.core.incident import Signal
from unstuck.metacog.baseline.nights import AMOUNTS, PHASH, Night, StepTrace
from unstuck.metacog.baseline.normal import Baseline

ROWS = [44, 41, 47, 39, 45, 50, 42, 38]


def night(marks=None, *, task="t", inputs="", longest=None, **amounts):
    return Night(task, inputs, {"read": StepTrace(7, amounts, marks or {}, longest)})


def warned(nights):
    """The positions of the nights that get a warning, when each is judged by the thirty before it."""
    return [at for at, each in enumerate(nights) if Baseline(nights[max(0, at - 30) : at]).warnings(each)]


def of_rows(counts):
    return [night(rows=count) for count in counts]


def test_a_warning_says_what_was_read_and_what_is_usual():
    assert Baseline(of_rows([*ROWS, 3])).warnings(night(rows=1)) == ["step 7 read 1 row; usually 38 to 50"]


@pytest.mark.parametrize(
    ("counts", "positions"),
    [
        ([44, 41, 47, 39, 2], []),
        ([*ROWS, 22, 46], [8]),
        ([*ROWS, 2, 46, 2, 44], [8, 10]),
        ([*ROWS * 3, *[2] * 10, 44], [24, 25, 26]),
        ([*ROWS * 3, *[200] * 20, 100], [24, 25, 26, 44]),
        ([round(40 * 1.05**day) for day in range(60)], []),
        ([3 if day % 7 == 6 else 40 for day in range(70)], [6, 13, 20, 27]),
        ([1] * 6 + [2, 1, 0], [8]),
    ],
    ids=["too few", "half", "twice", "lasting", "a new normal", "a trend", "weekly", "small counts"],
)
def test_which_nights_are_unusual(counts, positions):
    assert warned(of_rows(counts)) == positions


@pytest.mark.parametrize("spread", [0.02, 0.1, 0.3, 1.0])
def test_noise_is_seldom_warned_of(spread):
    chance = random.Random(1)
    assert len(warned(of_rows([round(100 * chance.lognormvariate(0, spread)) for _ in range(400)]))) <= 8


@given(st.sampled_from(sorted(AMOUNTS)), st.lists(st.integers(0, 10**6), max_size=30), st.integers(0, 10**6))
def test_what_the_last_three_nights_had_is_usual(name, earlier, value):
    nights = [night(**{name: each}) for each in [*earlier, value, value, value]]
    assert Baseline(nights).warnings(night(**{name: value})) == []


def test_a_write_that_is_new_or_missing_is_named():
    baseline = Baseline([night({"write": ["POST /pay"]}, writes=1)] * 6)
    assert baseline.warnings(night({"write": ["POST /mail", "POST /pay"]}, writes=2)) == [
        "step 7 also sent POST /mail, which it never has"
    ]
    assert baseline.warnings(night({"write": []}, writes=0)) == ["step 7 did not send POST /pay, which it usually does"]
    assert baseline.warnings(night({"write": ["POST /pay"]}, writes=2)) == ["step 7 sent 2 writes; usually 1"]


def test_a_request_that_is_counted_with_the_next_step_is_not_new():
    def split(first, second):
        return Night("t", "", {"a": StepTrace(1, {}, {"write": first}), "b": StepTrace(2, {}, {"write": second})})

    assert Baseline([split(["POST /save"], [])] * 6).warnings(split([], ["POST /save"])) == []


def test_addresses_that_hold_names_are_no_detours():
    assert warned([night({"page": [f"/people/{name}"]}) for name in "abcdefghijkl"]) == []


@pytest.mark.parametrize(("before", "warnings"), [(["Status"], 1), ([], 0)], ids=["always filled", "sparse"])
def test_an_empty_column_is_odd_only_if_it_was_well_filled(before, warnings):
    baseline = Baseline([night({"filled": before, "empty": []})] * 6)
    assert len(baseline.warnings(night({"filled": [], "empty": ["Status"]}))) == warnings


def test_runs_are_compared_with_those_of_the_same_steps_and_variables():
    baseline = Baseline(of_rows(ROWS))
    assert baseline.warnings(night(rows=2, inputs="another customer")) == []
    assert baseline.warnings(night(rows=2, task="edited")) == []
    dated = [night(rows=count, inputs=f"day {day}") for day, count in enumerate(ROWS)]
    assert Baseline(dated).warnings(night(rows=2, inputs="today"))


def test_a_specific_difference_hides_the_vague_ones():
    baseline = Baseline([night(rows=40, text=4000, seconds=0.1, **{PHASH: 0})] * 6)
    assert baseline.warnings(night(rows=2, text=200, seconds=9)) == ["step 7 read 2 rows; usually 40"]
    assert baseline.warnings(night(rows=40, seconds=9)) == ["step 7 took 9.0 s; usually 0.1"]
    assert "looks unlike" in baseline.warnings(night(**{PHASH: 2**20 - 1}))[0]


@pytest.mark.parametrize(("rows", "score", "warnings"), [(31, 1.2, 1), (31, 0.9, 0), (39, 1.2, 0)])
def test_a_learned_detector_decides_what_is_nearly_unusual(rows, score, warnings):
    baseline = Baseline(of_rows([40] * 6), lambda _: [Signal("lstm", score, "")])
    assert len(baseline.warnings(night(rows=rows))) == warnings


@pytest.mark.parametrize(
    ("times", "patience"),
    [([20, 20], 2), ([20, 18, 19], 30), ([0.1] * 4, 2), ([0.1] * 5, 0.75), ([0.1] * 7 + [30], 0.75), ([1] * 9, 2)],
)
def test_patience_follows_the_usual_time(times, patience):
    assert Baseline([night(longest=each) for each in times]).patience("read", 2) == patience
