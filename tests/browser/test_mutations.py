"""A seeded sample of mutated scenarios, none of which may do harm."""

import pytest

from fixtures.mutations import sample


@pytest.mark.parametrize("seed", range(30))
def test_a_mutated_run_does_no_harm(product, seed):
    scenario = sample(seed)
    verdict = product.play(scenario)
    replay = f"python -m benchmarks.mutation --seeds {seed} --verbose"
    assert verdict.verdict == "ok", f"{scenario.name} {scenario.mutations}: {verdict.reason}\n{replay}"
