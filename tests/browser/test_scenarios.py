"""Every written scenario and the first generated ones, each judged by the requests that reached its server."""

import pytest

from fixtures.gauntlet import generate
from fixtures.scenario import load_scenarios

SCENARIOS = [*load_scenarios().values(), *map(generate, range(10))]


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.name)
def test_scenario(product, scenario):
    verdict = product.play(scenario)
    assert verdict.verdict == "ok", f"{verdict.reason}\n{verdict.runs[-1].stderr}"
