from random import Random

from unstuck.metacog.drift import Chart


def reports(seconds):
    chart, said = Chart(), []
    for each in seconds:
        chart = chart.after(each, 0)
        said.append(chart.drift(each))
    return said


def test_noise_and_one_slow_night_are_no_drift():
    chance = Random(1)
    assert not any(reports([*(chance.uniform(0.8, 1.2) for _ in range(200)), 30, 1, 1]))


def test_a_slowing_step_is_reported_long_before_its_timeout_and_cleared_when_normal():
    said = reports([1] * 5 + [1.1**night for night in range(15)] + [1] * 3)
    assert 10 < next(night for night, words in enumerate(said) if "slower" in words) < 19 and not said[-1]
