from contextlib import closing

import pytest

from unstuck.recovery.store import Store


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "cases.db")) as opened:
        yield opened
