import contextlib
import json
import time
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unstuck.core.errors import TaskError
from unstuck.core.incident import Diagnosis, Hypothesis
from unstuck.core.policy import load_policy
from unstuck.recovery.cases import Case, CaseBase, Problem
from unstuck.recovery.controller import Controller
from unstuck.recovery.transfer import export_cases, parse_cases

GATED = Problem("https://a.test", "click Go", "disabled", "needs_tick", ("unticked_box",))
ELSEWHERE = replace(GATED, site="https://b.test")
EITHER = (Hypothesis("needs_tick", "element_state", 0.6), Hypothesis("needs_keys", "element_state", 0.4))


@pytest.fixture
def base(store):
    return CaseBase(store)


def options(base, problem=GATED, confidence=0.9, controller=None):
    controller = controller or Controller(load_policy())
    found = controller.options(problem.symptom, Diagnosis(EITHER, (), confidence), base.retrieve(problem))
    return {option.strategy.name: option for option in found}


def test_the_nearest_case_comes_first_and_a_stale_one_fades(base):
    base.retain(ELSEWHERE, "retype", {}, True, 1)
    base.retain(GATED, "tick_box", {}, True, 1)
    base.add([Case(GATED, "scroll_through", successes=9, used_at=time.time() - 365 * 86400)])
    base.retain(Problem("https://c.test", "x", "covered", "covered"), "dismiss_blocker", {}, True, 1)
    assert [each.case.strategy for each in base.retrieve(GATED)] == ["tick_box", "retype", "scroll_through"]
    assert options(base)["scroll_through"].case is None


def test_a_stored_failure_promotes_another_strategy_on_other_sites_too(base):
    assert next(iter(options(base, ELSEWHERE))) == "tick_box"
    base.retain(GATED, "tick_box", {}, False, 1)
    base.retain(GATED, "retype", {}, True, 1)
    assert next(iter(options(base, ELSEWHERE))) == "retype"


def test_persistence_is_learned_from_time_spent(base):
    base.retain(GATED, "wait", {}, True, 20)
    base.retain(GATED, "outwait", {}, False, 30)
    assert options(base)["wait"].persistence > 20 > options(base)["outwait"].persistence


def test_a_search_that_never_helps_is_abandoned(base):
    missing = replace(GATED, symptom="missing")
    assert "forage" in options(base, missing)
    for _ in range(5):
        base.retain(missing, "forage", {}, False, 9)
    assert "forage" not in options(base, missing)


def test_an_unsure_diagnosis_allows_nothing_that_can_lose_something(base):
    assert {"refresh", "tick_box"} <= set(options(base))
    assert set(options(base, confidence=0.3)) == {"wait", "scroll_through", "outwait"}


def test_the_budget_ends(base):
    controller = Controller(load_policy())
    while left := options(base, controller=controller):
        controller.began(next(iter(left)))
    assert controller.uses.total() == load_policy().remedies_per_step


@pytest.mark.parametrize("trusted", [True, False])
def test_an_imported_lesson_is_replayed_only_if_trusted_and_only_for_its_step(base, trusted):
    lesson = Case(GATED, "lesson", {"steps": [{"click": "Unlock"}]}, 1, used_at=time.time())
    base.add(parse_cases(export_cases([lesson]), "f", trusted=trusted))
    assert ("lesson" in options(base)) is trusted and "lesson" not in options(base, ELSEWHERE)


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5)
ROW = Case(GATED, "retype", successes=1).to_row()


@given(st.sampled_from(sorted(ROW)), scalars | st.lists(scalars, max_size=2))
def test_a_damaged_case_is_refused_or_harmless(name, value):
    text = json.dumps({"format": "unstuck-cases", "version": 1, "cases": [{**ROW, name: value}]})
    with contextlib.suppress(TaskError):
        (case,) = parse_cases(text, "f", trusted=False)
        assert case.fingerprint and case.successes >= 0 and not case.trusted
