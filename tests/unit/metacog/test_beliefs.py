from hypothesis import given
from hypothesis import strategies as st

from unstuck.core.ports import Fact
from unstuck.metacog.beliefs import BeliefBase

facts = st.builds(Fact, st.sampled_from("abcdefg"), holds=st.booleans())
histories = st.lists(st.tuples(facts, st.lists(facts, max_size=3)), max_size=25)


def build(history):
    """The belief base, and a separate map of each belief's supports."""
    base, supports = BeliefBase(), {}
    for fact, rests_on in history:
        was_believed = base.believes(fact)
        base.revise(fact, rests_on)
        if not was_believed:
            supports[fact] = {each for each in rests_on if base.believes(each) and each != fact}
    return base, supports


def rests_on(fact, root, supports):
    return fact == root or any(rests_on(each, root, supports) for each in supports[fact])


@given(histories, facts)
def test_revision_succeeds_and_stays_consistent(history, fact):
    base, supports = build(history)
    base.revise(fact)
    assert base.believes(fact)
    assert not any(base.believes(~each) for each in base)
    assert all(base.believes(support) for each in base if each != fact for support in supports[each])


@given(histories, facts)
def test_revision_gives_up_only_the_contradiction_and_what_rests_on_it(history, fact):
    base, supports = build(history)
    before = set(base)
    given_up = set(base.revise(fact))
    assert given_up == {each for each in before if rests_on(each, ~fact, supports)}
    assert set(base) == (before - given_up) | {fact}


@given(histories, facts)
def test_contracting_what_is_not_believed_changes_nothing(history, fact):
    base, _ = build(history)
    base.contract(fact)
    before = list(base)
    assert not base.believes(fact) and base.contract(fact) == [] and list(base) == before
