"""Every control of every kit, in one task for each kit. `python -m fixtures.gallery` plays all the layouts."""

import itertools

import pytest

from fixtures.gallery import KITS, LAYOUTS, kinds_of, scenario


@pytest.mark.parametrize(("kit", "layout"), list(zip(KITS, itertools.cycle(LAYOUTS))))
def test_kit(product, kit, layout):
    verdict = product.play(scenario(kit, layout, kinds_of(kit)))
    assert verdict.verdict == "ok", f"{verdict.reason}\n{verdict.runs[-1].stderr}"
