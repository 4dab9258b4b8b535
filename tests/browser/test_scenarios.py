"""Every written scenario and the first generated ones, each judged by the requests that reached its server."""

from contextlib import closing

import pytest

from fixtures.gauntlet import generate
from fixtures.inprocess import Product
from fixtures.scenario import load_scenarios

SCENARIOS = [*load_scenarios().values(), *map(generate, range(10))]


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.name)
def test_scenario(product, scenario):
    verdict = product.play(scenario)
    assert verdict.verdict == "ok", f"{verdict.reason}\n{verdict.runs[-1].stderr}"


def test_a_pdf_is_saved_from_the_full_browsers_viewer(full_browser):
    """The headless shell has no viewer, and downloads every PDF."""
    with closing(Product()) as product:
        verdict = product.play(load_scenarios()["controls/files-that-open-in-a-tab"])
    assert verdict.verdict == "ok", verdict.reason
