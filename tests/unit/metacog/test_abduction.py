from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unstuck.agent import probes
from unstuck.agent.tactics.registry import TACTICS
from unstuck.core.incident import Finding
from unstuck.core.trace import Symptom
from unstuck.metacog.abduction import Inquiry, calibrated, knowledge, lessons_of
from unstuck.recovery.strategies import ASK_MODEL, LESSON, strategies

CAUSES, BACKGROUND = knowledge()


def diagnose(symptom, present=(), counts=None, doubts=None):
    inquiry = Inquiry(symptom, counts or {}, doubts)
    while probe := inquiry.next_probe():
        inquiry.note(Finding(probe, probe in present))
    return inquiry.conclude()


@pytest.mark.parametrize(
    ("symptom", "present", "cause"),
    [
        ("missing", ["substitute"], "renamed"),
        ("missing", ["spinner"], "stalled"),
        ("missing", ["canvas"], "drawn"),
        ("missing", [], "moved"),
        ("covered", ["blocker"], "covered"),
        ("covered", ["blocker", "challenge", "unticked_box"], "human_check"),
        ("write_refused", ["login_prompt"], "signed_out"),
        ("write_refused", [], "unknown"),
    ],
)
def test_the_same_symptom_has_different_causes_by_its_evidence(symptom, present, cause):
    assert diagnose(symptom, present).best.cause == cause


def test_only_informative_probes_are_run():
    assert diagnose("value_lost").findings == ()
    assert Inquiry("write_refused", {}).next_probe() in ("login_prompt", "throttled", "stale_token")


@given(st.sampled_from(Symptom), st.sets(st.sampled_from(sorted(BACKGROUND))))
def test_probabilities_add_up_and_no_probe_is_made_twice(symptom, present):
    diagnosis = diagnose(symptom, present)
    assert sum(each.probability for each in diagnosis.hypotheses) == pytest.approx(1)
    assert 0 <= diagnosis.confidence <= 1
    assert len({each.probe for each in diagnosis.findings}) == len(diagnosis.findings)


def test_outcomes_move_the_diagnosis():
    present, counts = ["unticked_box", "typed_field"], Counter()
    assert diagnose("disabled", present).best.cause == "needs_tick"
    for _ in range(20):
        counts += lessons_of(diagnose("disabled", present, counts), "disabled", "needs_keys")
    assert diagnose("disabled", present, counts).best.cause == "needs_keys"


def test_a_confidence_that_proves_wrong_is_lowered():
    first = diagnose("missing")
    wrong = Counter({name: 10 for name in lessons_of(first, "missing", "stalled") if name.startswith("verified")})
    assert diagnose("missing", counts=wrong).confidence == pytest.approx(first.confidence / 2)


def test_a_failed_remedy_counts_against_its_cause():
    assert diagnose("disabled", ["unticked_box", "typed_field"], doubts={"needs_tick": 0.2}).best.cause == "needs_keys"


def test_the_data_files_agree_with_each_other_and_with_the_code():
    assert set(BACKGROUND) == set(probes.PROBES)
    assert set(strategies()) == {*TACTICS, LESSON, ASK_MODEL}
    assert {symptom for cause in CAUSES.values() for symptom in cause.seen} == set(Symptom)
    assert all(set(cause.predicts) <= set(BACKGROUND) for cause in CAUSES.values())
    assert all(set(each.cures) <= set(CAUSES) and set(each.symptoms) <= set(Symptom) for each in strategies().values())


def test_no_cure_rests_on_the_belief_that_its_cause_refutes():
    for strategy in strategies().values():
        likely = (cause for cause, chance in strategy.cures.items() if chance >= 0.5)
        assert [cause for cause in likely if CAUSES[cause].refutes in strategy.rests_on] == [], strategy.name


@given(st.sampled_from(Symptom), st.sets(st.sampled_from(sorted(BACKGROUND))))
def test_with_no_verified_outcome_nothing_is_nearly_certain(symptom, present):
    shown = calibrated(diagnosis := diagnose(symptom, present))
    assert diagnosis.confidence < 0.93 and sum(each.probability for each in shown) == pytest.approx(1)
    assert shown[0].cause == "unknown" or shown[0].probability <= diagnosis.confidence + 1e-9


@pytest.mark.parametrize("symptom", Symptom)
def test_none_of_the_known_causes_starts_with_real_weight(symptom):
    (unknown,) = (each for each in Inquiry(symptom, {}).conclude().hypotheses if each.cause == "unknown")
    assert unknown.probability > 0.1


def test_only_outcomes_of_its_own_kind_raise_a_confidence():
    renamed, counts = diagnose("missing", ["substitute"]), Counter()
    for _ in range(30):
        counts += lessons_of(renamed, "missing", "renamed")
    assert (renamed.confidence, diagnose("missing", ["substitute"], counts).confidence) == pytest.approx((0.8, 0.95))
    assert diagnose("missing", ["canvas"], counts).confidence <= 0.8
