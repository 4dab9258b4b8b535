"""Each folder in `formats/` is what a release stored, named by its revision. None is ever edited."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from unstuck.core.redaction import Redactor
from unstuck.recovery.storage.ledger import StoredLedger
from unstuck.recovery.storage.schema import REVISION
from unstuck.recovery.storage.store import Store

FORMATS = Path(__file__).parents[1] / "formats"


def rows_of(path, columns=None):
    with closing(sqlite3.connect(path)) as db:
        tables = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        columns = columns or {
            name: ", ".join(f'"{each[1]}"' for each in db.execute(f"PRAGMA table_info({name})"))
            for name in tables
            if name not in ("alembic_version", "sqlite_sequence")
        }
        return columns, {name: db.execute(f"SELECT {own} FROM {name}").fetchall() for name, own in columns.items()}


def test_the_present_format_is_kept():
    assert (FORMATS / REVISION / "cases.db").exists()


@pytest.mark.parametrize("release", sorted(FORMATS.iterdir()), ids=lambda folder: folder.name)
def test_what_a_release_stored_opens_whole(release, unstuck):
    shutil.copytree(release / "runs", unstuck.folder / ".unstuck/runs")
    columns, before = rows_of(db := shutil.copy(release / "cases.db", unstuck.folder))
    with closing(Store(db)) as store:
        entries = [
            each for job in {row[0] for row in before["ledger"]} for each in StoredLedger(store, job, Redactor()).read()
        ]
    assert rows_of(db, columns)[1] == before
    assert [each.action for each in entries if each.in_doubt] == ['click "Pay"']
    assert "Reject" in unstuck("cases", "show", 1).stdout
    assert len(unstuck("skills", "list").stdout.splitlines()) == len(before.get("skills", []))
    for result in release.glob("runs/*/result.json"):
        assert unstuck("report", result.parent.name, "-o", "report.html").returncode == 0
        assert json.loads(result.read_text())["task"] in (unstuck.folder / "report.html").read_text()
