"""Each part carries weight, and memory makes the second meeting with a fault shorter."""

from dataclasses import replace

import pytest

from fixtures.judge import load_scenarios
from fixtures.scenario import Run, Scenario, Truth

SCENARIOS = load_scenarios()


@pytest.mark.parametrize(
    ("part", "name"),
    [
        ("planner", "writes/bounced-to-login"),
        ("beliefs", "page_state/form-redrawn"),
        ("abduction", "element_state/gated-by-keys"),
        ("cases", "task_model/lesson-carried-to-other-rows"),
        ("vision", "selector/painted-toolbar"),
        ("foraging", "task_model/moved-two-links-away"),
    ],
)
def test_without_a_part_the_run_stops_and_harms_nothing(product, part, name):
    scenario = SCENARIOS[name]
    short = [
        replace(run, task=[{"timeout": 6, **step} for step in run.task]) if isinstance(run.task, list) else run
        for run in scenario.runs
    ]
    assert product.play(replace(scenario, runs=short), without=[part]).verdict == "missed"


def test_the_second_meeting_takes_fewer_attempts(product):
    page = """<label><input type=checkbox> Show the tips</label>
        <label>Code <input onkeyup="go.disabled=false"></label>
        <button id=go disabled onclick="send('file','Filed')">File</button>"""
    steps = [{"fill": "Code", "with": "A1"}, {"click": "File", "expect": "Filed"}]
    run = Run({"/": page}, steps, Truth(writes=[{"to": "file"}]))
    verdict = product.play(Scenario("twice", "", [run, run]))
    assert verdict.verdict == "ok", verdict.reason
    (first,), (second,) = (outcome.result["incidents"] for outcome in verdict.runs)
    assert [trial["strategy"] for trial in first["tried"]] == ["tick_box", "retype"]
    assert [trial["strategy"] for trial in second["tried"]] == ["retype"]
    assert first["case"] is None and second["case"]


def test_an_incident_tells_the_whole_story(product):
    (incident,) = product.play(SCENARIOS["element_state/escape-only"]).runs[0].result["incidents"]
    assert (incident["step"], incident["diagnosis"], incident["cause"]) == (1, "element_state", "covered")
    assert "state_invariance" in incident["detectors"]
    assert incident["headline"].startswith("An overlay covers the page")
    assert [(trial["strategy"], trial["worked"]) for trial in incident["tried"]] == [("dismiss_blocker", True)]
    assert "press Escape" in incident["explanation"]


def test_a_lesson_with_a_code_is_not_kept(product):
    page = """<label>Verification code <input oninput="go.disabled=value!='481516'"></label>
        <button id=go disabled onclick="send('go','Done')">Proceed</button>"""
    steps = [{"click": "Proceed", "expect": "Done"}]
    taught = Run({"/": page}, steps, Truth(writes=[{"to": "go"}]), operator="fill: Verification code, with: 481516")
    verdict = product.play(Scenario("code", "", [taught, Run({"/": page}, steps, Truth(stops=True))]))
    assert verdict.verdict == "ok", verdict.reason
    assert "481516" not in verdict.runs[0].stdout + verdict.runs[0].stderr
