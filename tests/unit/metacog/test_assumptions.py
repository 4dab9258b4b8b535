from hypothesis import given
from hypothesis import strategies as st

from tests.unit.metacog.test_abduction import BACKGROUND, diagnose
from unstuck.core.incident import Diagnosis, Finding, Hypothesis
from unstuck.core.policy import load_policy
from unstuck.core.ports import Fact
from unstuck.core.trace import Symptom
from unstuck.metacog.assumptions import Assumptions
from unstuck.metacog.beliefs import BeliefBase
from unstuck.recovery.controller import Controller

POLICY = load_policy()


def caused_by(cause, **found):
    return Diagnosis((Hypothesis(cause, "", 1),), tuple(Finding(*each) for each in found.items()), 0.8)


def test_what_was_seen_stays_retracted_until_it_is_seen_no_more():
    assumptions = Assumptions(beliefs := BeliefBase(), "Save")
    assumptions.revise("missing", caused_by("covered", blocker=True))
    assert beliefs.believes(~Fact("clear", "Save")) and assumptions.probes == {"blocker"}
    assert assumptions.revise("missing", caused_by("moved", blocker=True)) == []
    assert assumptions.disprove() == [Fact("here", "Save")] and assumptions.retracted == {"clear"}
    assert assumptions.revise("missing", caused_by("renamed", blocker=False)) == [Fact("clear", "Save")]
    assumptions.forget()
    assert list(beliefs) == []


@given(st.sampled_from(Symptom), st.sets(st.sampled_from(sorted(BACKGROUND))), st.booleans())
def test_no_option_rests_on_a_retracted_belief_or_risks_a_loss_on_a_guess(symptom, present, has_entries):
    assumptions, diagnosis = Assumptions(BeliefBase(), "Save"), diagnose(symptom, present)
    assumptions.revise(symptom, diagnosis)
    retracted = assumptions.retracted
    for option in Controller(POLICY).options(symptom, diagnosis, [], retracted=retracted, has_entries=has_entries):
        assert not retracted & set(option.strategy.rests_on)
        if diagnosis.confidence < POLICY.ask_below or diagnosis.best.cause == "unknown":
            assert option.strategy.loses == "nothing" or (option.strategy.loses == "entries" and not has_entries)
