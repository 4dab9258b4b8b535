import json

import pytest

from unstuck.core.errors import SetupError, TaskError
from unstuck.core.incident import Result
from unstuck.core.redaction import Redactor
from unstuck.runs.archive import Archive
from unstuck.runs.record import Record


def record(home, name=None, **result):
    made = Record(home, Redactor())
    made.add("started", version=1, run=made.id, task="t")
    made.close(Result("passed", **result))
    return made.folder.rename(made.folder.with_name(name)) if name else made.folder


def test_pruning_spares_what_is_live_parked_in_doubt_or_not_ours(tmp_path):
    record(tmp_path, "20200101-000000-aaaaaa")
    doubtful = record(tmp_path, "20200101-000000-bbbbbb", in_doubt=[{"step": 1}])
    parked = record(tmp_path, "20200101-000000-cccccc")
    (parked / "parked.json").write_text('{"job": "j"}')
    (tmp_path / "runs" / "notes").mkdir()
    recent, live = record(tmp_path), Record(tmp_path, Redactor())
    Archive(tmp_path).prune(500, 30)
    kept = {doubtful, parked, live.folder, tmp_path / "runs" / "notes"}
    assert set((tmp_path / "runs").iterdir()) == {*kept, recent}
    Archive(tmp_path).prune(0, 30)
    assert set((tmp_path / "runs").iterdir()) == kept


def test_a_record_cut_short_is_read_as_far_as_it_goes(tmp_path):
    folder = record(tmp_path)
    (folder / "result.json").unlink()
    with (folder / "trace.jsonl").open("a") as trace:
        trace.write('{"type": "ev')
    run = Archive(tmp_path).find("last")
    assert [entry["type"] for entry in run.entries()[0]] == ["started", "ended"]
    assert run.summary()["status"] == "killed"


def test_an_unknown_or_newer_run_is_explained(tmp_path):
    folder = record(tmp_path)
    with pytest.raises(TaskError, match=folder.name):
        Archive(tmp_path).find("nope")
    (folder / "trace.jsonl").write_text(json.dumps({"type": "started", "version": 99}) + "\n")
    with pytest.raises(SetupError, match="newer"):
        Archive(tmp_path).find(folder.name[-6:]).entries()
