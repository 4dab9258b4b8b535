import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unstuck.metacog.confidence import FastMonitor, QueryLoop, disagreement, search_entropy, token_entropy


def test_like_controls_are_one_cluster_unless_their_records_differ():
    assert search_entropy([1, 0], [([1, 0], "")] * 5) == 0
    assert search_entropy([1, 0], [([1, 0], row) for row in "abcdef"]) == pytest.approx(1)
    assert search_entropy([1, 0], [([1, 0], "a"), ([0, 1], "b")]) < 0.01


@given(st.lists(st.lists(st.floats(-9999, 0), min_size=1, max_size=5), min_size=1))
def test_token_entropy_is_a_share(logprobs):
    assert 0 <= token_entropy(logprobs) <= 1 + 1e-9


def test_entropy_of_tokens_and_of_samples():
    assert token_entropy([[math.log(0.2)] * 5, [0]]) == pytest.approx(0.5)
    assert (disagreement("aaa"), disagreement("abc")) == (0, pytest.approx(1))


def test_it_calibrates_itself_and_tells_the_two_mismatches_apart():
    chance = random.Random(1)
    wordy = [(x := chance.random(), 0.3 + 0.4 * x + chance.gauss(0, 0.03)) for _ in range(50)]
    assert FastMonitor().read(0.5, 0.5, "logprobs", wordy[:49]).flag == "under_confident"
    flags = [FastMonitor().read(0.5, reasoning, "logprobs", wordy).flag for reasoning in (0.3, 0.5, 0.7)]
    assert flags == ["over_confident", "", "under_confident"]


def test_the_limit_widens_when_too_much_is_flagged():
    monitor = FastMonitor()
    assert [bool(monitor.read(0, 0.13, "logprobs", []).flag) for _ in range(6)] == [True] * 5 + [False]


def test_a_loop_is_nearly_the_same_query_on_the_same_page():
    loop = QueryLoop()
    asked = [([1, 0], "a"), ([0.99, 0.14], "a"), ([1, 0], "b"), ([0, 1], "a"), ([1, 0], "a")]
    assert [loop.times_before(*each) for each in asked] == [0, 1, 0, 0, 2]
