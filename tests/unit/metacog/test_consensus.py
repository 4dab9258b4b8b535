import pytest
from hypothesis import given
from hypothesis import strategies as st

from unstuck.core.incident import Signal
from unstuck.metacog.consensus import count_votes
from unstuck.metacog.sentinel.supervisor import DETECTORS

detectors = st.sampled_from(DETECTORS)
signal_lists = st.lists(st.builds(Signal, detectors, st.floats(0, 2), st.just("")), max_size=8)


@pytest.mark.parametrize(
    ("scores", "has_quorum"),
    [
        ({}, False),
        ({"progress": 9}, False),
        ({"progress": 1, "repetition": 0.99}, False),
        ({"progress": 1, "repetition": 1}, True),
        ({"repetition": 1, "z_score": 1, "lstm": 1, "isolation_forest": 1}, False),
        ({"state_invariance": 1, "lstm": 1}, True),
    ],
)
def test_an_alert_needs_two_families(scores, has_quorum):
    assert count_votes(Signal(name, score, "") for name, score in scores.items()).has_quorum is has_quorum


def test_a_shadowed_vote_is_kept_but_not_counted():
    progress, lstm = Signal("progress", 1, ""), Signal("lstm", 1, "")
    count = count_votes([progress, lstm], shadow={"lstm"})
    assert (count.votes, count.shadowed) == ((progress,), (lstm,))
    assert not count.has_quorum and count.with_shadowed().has_quorum


@given(signal_lists, st.sets(detectors))
def test_shadow_mode_only_removes_votes_and_order_does_not_matter(signals, shadow):
    count = count_votes(signals, shadow)
    assert count.families <= count.with_shadowed().families == count_votes(reversed(signals)).families
