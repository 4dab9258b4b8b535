import json
import pickle

import pytest

from fixtures.agent_runs import GOAL, PROGRESSING, STUCK, paging, standing_still, steps_of, wandering
from unstuck import Monitor, SetupError
from unstuck.integrations.reasoner import Reasoner
from unstuck.recovery.experiences import Experiences


def alerts(kind, count, hashed=False, **settings):
    monitor = Monitor(GOAL, **settings)
    return [alert for step in steps_of(kind, count, hashed=hashed) if (alert := monitor.observe(**step))]


@pytest.mark.parametrize("hashed", [False, True])
@pytest.mark.parametrize("kind", PROGRESSING)
def test_progress_raises_no_alert(kind, hashed):
    assert alerts(kind, 300, hashed) == []


@pytest.mark.parametrize("hashed", [False, True])
@pytest.mark.parametrize("kind", STUCK)
def test_being_stuck_does_whatever_the_clock_and_the_advert_show(kind, hashed):
    first = alerts(kind, 14, hashed)[0]
    assert len(first.detectors) >= 2 and first.advice in first.explanation


def test_the_autoencoder_is_what_catches_wandering():
    assert "lstm" in alerts(wandering, 14)[0].detectors
    assert all("lstm" not in alert.detectors for alert in alerts(wandering, 40, without="lstm"))


def test_alerts_cool_down_are_limited_and_change_their_advice():
    raised = alerts(standing_still, 56)
    assert [alert.step for alert in raised] == [7, 13, 19, 25]
    assert len({alert.advice for alert in raised}) >= 3


@pytest.mark.parametrize(
    ("reported", "family", "cause"),
    [
        ({"error": "<div> intercepts pointer events"}, "element_state", "covered"),
        ({"error": "strict mode violation"}, "selector", "ambiguous"),
        ({"observation": "Your session has expired"}, "page_state", "signed_out"),
        ({"observation": "Verify you are human"}, "element_state", "human_check"),
    ],
)
def test_the_diagnosis_reads_the_error_and_the_page(reported, family, cause):
    monitor = Monitor()
    alert = next(filter(None, (monitor.observe("click", "Go", url="/", **reported) for _ in range(9))))
    assert (alert.diagnosis, alert.cause) == (family, cause)


@pytest.mark.parametrize(
    ("action", "reported", "detector"),
    [
        ("click", {"confidence": 0.95}, "overconfidence"),
        ("ask_user", {}, "repeated_question"),
        ("click", {"overridden": True}, "overridden"),
    ],
)
def test_an_observer_brings_the_alert_forward(action, reported, detector):
    monitor = Monitor()
    alert = next(filter(None, (monitor.observe(action, "Go", state="same", **reported) for _ in range(9))))
    assert alert.step <= 4 and detector in alert.detectors


def test_breakers_act_alone():
    monitor = Monitor()
    assert not any(monitor.observe(**step, tokens=100) for step in steps_of(paging, 5))
    assert monitor.observe("click", "Next", state="new", tokens=1000).detectors == ["tokens"]
    assert Monitor(deadline=1e-9).observe("click").detectors == ["deadline"]


def test_what_helped_is_offered_next_time_also_by_another_monitor(tmp_path):
    first = Monitor(GOAL, db=tmp_path / "cases.db")
    for step in [*steps_of(standing_still, 7), *steps_of(paging, 6)]:
        first.observe(**step)
    (case,) = alerts(standing_still, 7, db=tmp_path / "cases.db")[0].cases
    assert case.solution == "click Next" and case.worked


def test_a_detector_in_shadow_is_journalled_and_has_no_vote(tmp_path):
    journal = tmp_path / "journal.jsonl"
    assert alerts(standing_still, 8, shadow=["repetition"], journal=journal) == []
    assert alerts(standing_still, 7, journal=journal)
    assert [json.loads(line)["kind"] for line in journal.read_text().splitlines()] == ["shadow", "shadow", "alert"]
    with pytest.raises(SetupError, match="repetition"):
        Monitor(shadow=["repitition"])


def test_what_a_monitor_remembers_stops_growing():
    monitor, sizes = Monitor(GOAL), {}
    for number, step in enumerate(steps_of(paging, 10_000), 1):
        monitor.observe(**step)
        if number in (1000, 10_000):
            sizes[number] = len(pickle.dumps(monitor))
    assert sizes[10_000] < 1.1 * sizes[1000]


@pytest.mark.parametrize(
    "step",
    [
        lambda n: {"action": "goto", "value": f"/l?p={n}", "url": f"/l?p={n}", "observation": f"Rows from {n}"},
        lambda n: {"action": "click", "target": str(n), "url": f"/l#page={n}"},
        lambda n: {"action": "click", "target": f"Approve order {n}", "observation": f"{40 - n} left"},
        lambda n: {"action": "click", "target": "Next", "observation": f"Page {n} " + " ".join(map(str, range(40)))},
        lambda n: {"action": "click", "target": "More", "observation": f"Promo code Apply Quantity {n}"},
        lambda n: {"action": "click", "target": "Next", "observation": f"Order {4500000000 + n}"},
        lambda n: {"action": "wait", "observation": f"0:{59 - n} remaining"},
        lambda n: {"action": "wait", "observation": f"Copying [{'#' * n:-<40}]"},
        lambda n: {"action": "fill", "target": f"Field {n}", "observation": "A long form"},
    ],
)
def test_progress_in_other_forms(step):
    monitor = Monitor(GOAL)
    assert not any(monitor.observe(**step(n)) for n in range(1, 40))


@pytest.mark.parametrize(
    "noise",
    [
        "10.15.{:02}",
        "10h15m{:02}s",
        "17000000{:02}.37",
        "expires in {} seconds",
        "in {} ms",
        "Ad: shoes ${}.99",
        "Save {}% now",
    ],
)
def test_noise_in_other_forms(noise):
    monitor = Monitor(GOAL)
    assert any(monitor.observe("click", "Go", observation=f"Your basket\n{noise.format(n)}") for n in range(8))


def test_actions_of_one_semantic_intent_count_as_repeats():
    def kind_of_loop(intents):
        reasoner = Reasoner(Experiences())
        reasoner.configure_detection(semantic_intents=intents)
        reasoner.start_monitoring("Find the price")
        for manner in ("down", "up", "far", "back", "again", "slowly", "left", "right"):
            reasoner.process_trace_update(f"scrolling_{manner}", "Find the price", "the same list")
        return json.loads(reasoner.detect_loop("Find the price")).get("type")

    assert kind_of_loop(["scroll the page"]) == "action_repetition" != kind_of_loop(["press a button"])
