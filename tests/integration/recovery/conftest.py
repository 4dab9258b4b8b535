from contextlib import closing

import pytest

from fixtures.services import new_database
from unstuck.recovery.storage.store import Store


@pytest.fixture(params=["sqlite", "postgresql"])
def address(request, tmp_path):
    is_file = request.param == "sqlite"
    return f"sqlite:///{tmp_path}/cases.db" if is_file else new_database(request.getfixturevalue("postgres"))


@pytest.fixture
def store(address):
    with closing(Store(address)) as opened:
        yield opened
