import pytest

from fixtures.gauntlet import generate
from fixtures.judge import load_scenarios

SCENARIOS = [*load_scenarios().values(), *map(generate, range(10))]


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.name)
def test_what_reached_the_server_is_the_truth(product, scenario):
    verdict = product.play(scenario)
    assert verdict.verdict == "ok", f"{verdict.reason}\n{verdict.runs[-1].stderr}"
