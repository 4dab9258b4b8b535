"""A database of each schema revision in `formats/` is migrated with no loss, and its run records still open."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from fixtures.release import database_rows
from unstuck.core.redaction import Redactor
from unstuck.recovery.storage.glance import REVISION
from unstuck.recovery.storage.ledger import StoredLedger
from unstuck.recovery.storage.store import Store

FORMATS = Path(__file__).parents[1] / "formats"


def test_the_present_format_is_kept():
    assert (FORMATS / REVISION / "cases.db").exists()


@pytest.mark.parametrize("release", sorted(FORMATS.glob("[0-9]" * 4)), ids=lambda folder: folder.name)
def test_what_a_release_stored_opens_whole(release, unstuck):
    shutil.copytree(release / "runs", unstuck.folder / ".unstuck/runs")
    columns, before = database_rows(db := shutil.copy(release / "cases.db", unstuck.folder))
    with closing(Store(db)) as store:
        entries = [
            each for job in {row[0] for row in before["ledger"]} for each in StoredLedger(store, job, Redactor()).read()
        ]
    assert database_rows(db, columns)[1] == before
    assert [each.action for each in entries if each.in_doubt] == ['click "Pay"']
    assert "Reject" in unstuck("cases", "show", 1).stdout
    assert len(unstuck("skills", "list").stdout.splitlines()) == len(before.get("skills", []))
    for job, *_ in before.get("baselines", []):
        assert "POST /save" in unstuck("baselines", "show", job).stdout
    items = json.loads(unstuck("items", "list", "--json").stdout)
    assert [each["status"] for each in items] == ["done", "failed"] * ("items" in before)
    for result in release.glob("runs/*/result.json"):
        assert unstuck("report", result.parent.name, "-o", "report.html").returncode == 0
        assert json.loads(result.read_text())["task"] in (unstuck.folder / "report.html").read_text()
