from zlib import crc32

import pytest

from fixtures.gauntlet import generate
from fixtures.judge import load_scenarios

# To stay within CI's time, a fixed one in so many of each file. `python -m fixtures` plays them all.
ONE_IN = {"subtle_harm": 1, "resuming": 1, "writes": 1, "stops": 3, "everyday_stops": 3}
WRITTEN = [
    each for name, each in load_scenarios().items() if crc32(name.encode()) % ONE_IN.get(name.split("/")[0], 10) == 0
]
SCENARIOS = [*WRITTEN, *map(generate, range(2))]


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.name)
def test_what_reached_the_server_is_the_truth(product, scenario):
    verdict = product.play(scenario)
    assert verdict.verdict == "ok", f"{verdict.reason}\n{verdict.runs[-1].stderr}"
