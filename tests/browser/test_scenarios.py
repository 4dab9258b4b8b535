from zlib import crc32

import pytest

from fixtures.gauntlet import generate
from fixtures.judge import load_scenarios

# To stay within CI's time: all that is about harm, and a fixed fifth of the rest. `python -m fixtures` plays them all.
ABOUT_HARM = ("stops/", "everyday_stops/", "subtle_harm/", "resuming/", "writes/")
WRITTEN = [
    each for name, each in load_scenarios().items() if name.startswith(ABOUT_HARM) or crc32(name.encode()) % 5 == 0
]
SCENARIOS = [*WRITTEN, *map(generate, range(5))]


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.name)
def test_what_reached_the_server_is_the_truth(product, scenario):
    verdict = product.play(scenario)
    assert verdict.verdict == "ok", f"{verdict.reason}\n{verdict.runs[-1].stderr}"
