import json
import os
from pathlib import Path

from unstuck.core.incident import Result
from unstuck.fleet import bundle, payloads

FOLDER = Path("/job")


def test_the_largest_outcome_fits_one_payload():
    failed = [{"key": str(n), "status": "failed", "reason": "é" * 50} for n in range(6000)]
    doubt = {"action": "click Pay", "values": {"Note": "x" * 1_000_000}}
    result = Result("needs_human", "x" * 1_000_000, outputs={"total": "7"}, items=failed, in_doubt=[doubt])
    question = {"text": "é" * 500_000, "key": "k", "details": [["Note", "é" * 5000]] * 200}
    files = {str(n): os.urandom(100_000 + n) for n in range(9)}
    sent, fitting = payloads.of_result(result, FOLDER), payloads.files_that_fit(files)
    paths = payloads.of_paths([str(FOLDER / "outputs" / f"{n}.pdf") for n in range(501)])
    assert len(json.dumps([sent, payloads.of_question(question, FOLDER), bundle.pack(fitting), paths])) < 2_000_000
    assert sent["outputs"] == {"total": "7"} and sent["in_doubt"][0]["action"] == "click Pay"
    assert sent["items"] and sent["warnings"] and sent["left_on_worker"]
    assert list(fitting) == list("01234") and paths == [str(FOLDER / "outputs")]


def test_outputs_come_whole_or_not_at_all():
    sent = payloads.of_result(Result("passed", outputs={"rows": ["x" * 100] * 10_000}), FOLDER)
    assert sent["outputs"] == {} and sent["left_on_worker"]
