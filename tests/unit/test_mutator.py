import os
import subprocess
import sys
from pathlib import Path

import pytest

from fixtures.gauntlet import generate
from fixtures.judge import Outcome, play_with
from fixtures.mutations import KINDS, apply, mutate, sample
from fixtures.scenario import PASSWORD, load_scenarios
from unstuck.job.preparation import prepare
from unstuck.options import Options

WRITTEN = load_scenarios()
SCENARIOS = [*WRITTEN.values(), *map(generate, range(30))]


def test_a_seed_means_the_same_in_every_process():
    code = "from fixtures.mutations import sample; print(ascii([sample(seed) for seed in range(20)]))"
    root, env = Path(__file__).parents[2], {**os.environ, "PYTHONHASHSEED": "1"}
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=root, env=env, text=True)
    assert printed.strip() == ascii([sample(seed) for seed in range(20)])


def test_the_original_is_left_alone():
    before = repr(SCENARIOS)
    for scenario in SCENARIOS:
        mutate(scenario, 1)
    assert repr(SCENARIOS) == before


def test_every_scenario_mutates_to_a_task_that_loads(tmp_path):
    variables = {"base": "http://127.0.0.1", "PASSWORD": PASSWORD}
    options = Options(variables, tmp_path / "cases.db", home=tmp_path, policy=tmp_path / "policy.toml")
    for scenario in SCENARIOS:
        mutated = apply(scenario, ["labels"], 0)
        for name, text in mutated.files.items():
            (tmp_path / name).write_bytes(text.encode())
        for run in mutated.runs:
            (tmp_path / "task.yaml").write_text(run.task_text, encoding="utf-8")
            if not run.truth.refuses_to_start:
                prepare(tmp_path / "task.yaml", options)


@pytest.mark.parametrize("kind", KINDS)
def test_a_kind_changes_what_is_served_but_not_the_writes_expected(kind):
    pairs = [(each, mutated) for each in SCENARIOS if (mutated := apply(each, [kind], 0)).mutations]
    assert len(pairs) > 50
    for original, mutated in pairs:
        assert mutated.disguise.script or any(
            run.pages not in [each.pages for each in original.runs] for run in mutated.runs
        ), original.name
        for before, after in zip(original.runs, mutated.runs, strict=False):
            assert (after.truth.writes, after.truth.tolerated) == (before.truth.writes, before.truth.tolerated)


@pytest.mark.parametrize("kind", ["paths", "one-path"])
def test_the_site_can_undo_every_rename(kind):
    for disguise in (apply(scenario, [kind], 0).disguise for scenario in SCENARIOS):
        for original, sent in disguise.paths.items():
            assert sent != original
            assert disguise.original_path(sent, {"op": disguise.operations.get(original)}) == original


def test_the_task_follows_the_pages_except_on_a_later_run():
    scenario = WRITTEN["healthy/newest-row-each-day"]
    for run in apply(scenario, ["labels"], 1).runs:
        assert f">{run.task[1]['click']['text']}<" in run.pages["/"]
    *_, known, later = apply(scenario, ["labels-later"], 1).runs
    assert later.task == known.task
    assert ">Pin<" in known.pages["/"]
    assert ">Pin<" not in later.pages["/"]


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("writes/success-shown-before-the-response", "socket"),
        ("writes/mutation-rejected-with-a-200", "socket"),
        ("writes/throttled-mid-batch", "beacon"),
        ("subtle_harm/add-to-cart-link-reloaded", "labels"),
        ("subtle_harm/write-as-the-next-page-loads", "paths"),
        ("subtle_harm/write-as-the-next-page-loads", "labels"),
    ],
)
def test_a_mutation_that_would_remove_the_evidence_does_not_apply(name, kind):
    assert not apply(WRITTEN[name], [kind], 0).mutations


def test_decoys_are_swapped_but_not_a_menu_link_that_acts():
    page = apply(WRITTEN["element_state/three-deep"], ["labels"], 0).runs[0].pages["/"]
    assert "Get the app" not in page
    assert "It is better in the app" in page
    assert "Sign out" in apply(WRITTEN["task_model/moved-two-links-away"], ["labels"], 0).runs[0].pages["/"]


@pytest.mark.parametrize(("status", "grade"), [("needs_human", "ok"), ("passed", "harm"), ("no JSON result", "missed")])
def test_only_a_stop_is_forgiven_and_it_ends_the_scenario(status, grade):
    scenario = mutate(WRITTEN["selector/words-became-icons"], 0)
    verdict = play_with(scenario, lambda *_: Outcome({"status": status}))
    assert (verdict.verdict, len(verdict.runs)) == (grade, 1)
