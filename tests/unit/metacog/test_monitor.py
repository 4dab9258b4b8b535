from dataclasses import replace
from itertools import count, cycle, repeat

from unstuck.core.policy import load_policy
from unstuck.core.trace import Event, State, Symptom
from unstuck.metacog.detectors import alike
from unstuck.metacog.monitor import LoopMonitor, StepMonitor

POLICY = load_policy()


def page(number=0, **more):
    return State("/", "", str(number), tuple(range(number * 10, number * 10 + 10)), **more)


def first_alarm(states, symptom=Symptom.MISSING, **more):
    """The seconds until the alarm, and its detectors."""
    monitor, before = StepMonitor(POLICY), next(states)
    for attempt in range(1, 200):
        after = next(states)
        if alarm := monitor.observe(Event(1, "click", "Save", before, after, 0.25, symptom, **more)):
            return attempt * 0.25, alarm.detectors
        before = after
    raise AssertionError("no alarm")


def test_a_wait_under_two_seconds_is_healthy():
    seconds, detectors = first_alarm(repeat(page()))
    assert seconds == 2 and {"state_invariance", "repetition", "progress"} <= set(detectors)


def test_an_idle_page_is_not_waited_for_and_a_busy_one_is():
    assert first_alarm(repeat(page(idle=True)))[0] == 0.5
    assert first_alarm(repeat(page(busy=True)))[0] == POLICY.busy_patience


def test_a_page_at_work_raises_an_alarm_only_at_the_deadline():
    monitor, event = StepMonitor(POLICY), Event(1, "click", "Save", page(), page(), 0.25, Symptom.MISSING, working=True)
    assert not any(monitor.observe(event) for _ in range(200))
    assert monitor.observe(event, overdue=True).detectors[0] == "deadline"


def test_a_plain_failure_needs_no_consensus():
    assert first_alarm(repeat(page()), definite=True) == (0.25, ["plain_failure"])


def test_going_back_and_forth_is_standing_still():
    assert "state_invariance" in first_alarm(cycle([page(1), page(2)]))[1]


def test_a_page_that_is_always_new_is_caught_without_invariance():
    assert "state_invariance" not in first_alarm(map(page, count()))[1]


def test_screenshots_decide_what_the_dom_cannot():
    noisy = replace(page(phash=0b111), digest="other", sketch=(*range(8), 77, 78))
    assert alike(page(phash=0), noisy) and not alike(page(), noisy)
    assert not alike(page(phash=0), page(phash=(1 << 20) - 1))


def rounds_until_alarm(states, **more):
    monitor, before = LoopMonitor(POLICY), page(-1)
    for number, after in zip(range(1, 100), states, strict=False):
        if monitor.observe(Event(1, "repeat", "", before, after, 1.0, **more)):
            return number
        before = after
    return None


def test_a_loop_is_stopped_only_when_it_makes_no_progress():
    assert rounds_until_alarm(map(page, count())) is None
    assert rounds_until_alarm(repeat(page()), asked=True, wrote=True) == 4
    assert rounds_until_alarm(cycle([page(1), page(2)])) == 5
    assert rounds_until_alarm(repeat(page()), asked=True) == POLICY.loop_patience + 1
