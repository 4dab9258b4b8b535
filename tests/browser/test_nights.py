"""A job's baseline in a real browser, and where its warnings show."""

import json
import random
import time
from contextlib import closing
from dataclasses import asdict

from fixtures.scenario import PASSWORD, Run, Truth
from fixtures.site import Site
from unstuck.job.fitting import start_fitting
from unstuck.metacog.baseline.learned import JobModel
from unstuck.metacog.baseline.nights import Night, StepTrace
from unstuck.recovery.storage.baselines import StoredBaseline
from unstuck.recovery.storage.store import Store

STEPS = "[{extract: rows, table: Status}, {screenshot: page.png}]"
STYLES = {"bare": True, "headers": {"Content-Type": "text/css"}, "body": "td{color:navy}"}


def report(rows=12, statuses=("Paid",), chart="repeating-linear-gradient(90deg,#000 0 9px,#fff 0 18px)", **more):
    cells = "".join(f"<tr><td>Parcel {n}<td>{statuses[n % len(statuses)]}" for n in range(rows))
    page = f"""<link rel=stylesheet href=/site.css><div style="height:300px;background:{chart}"></div>
        <table><tr><th>Name<th>Status{cells}</table>"""
    return {"/": page, "/site.css": STYLES, **more}


def test_a_run_that_is_unlike_its_others_says_how(product, unstuck):
    def warnings(pages):
        site.load(pages)
        return product.solve(Run({}, [], Truth()), site.url, unstuck.folder).result["warnings"]

    with Site({}) as site, Site({}) as chat:
        task = unstuck.write(site, STEPS)
        assert [warnings(report(rows)) for rows in (12, 13, 11, 12, 13, 11)] == [[]] * 6
        assert warnings(report(statuses=("Paid", "Open"), **{"/site.css": {"status": 404, "body": ""}})) == [
            "the start could not load /site.css, which it never has",
            'step 1 read more than one value in "Status", which it never has',
        ]
        assert "% blank; usually" in warnings(report(chart="none"))[0]
        site.load(report(2))
        flags = "--json", "--junit", "junit.xml", "--webhook", f"{chat.url}/hook", "--var", f"base={site.url}"
        done = unstuck("run", task, *flags, "--var", f"PASSWORD={PASSWORD}")
    expected = "step 1 read 2 rows; usually 11 to 13"
    assert done.returncode == 0 and expected in json.loads(done.stdout)["warnings"]
    assert all(expected in each for each in (done.stderr, (unstuck.folder / "junit.xml").read_text()))
    assert expected in chat.writes[0]["text"]
    assert "11 to 13" in unstuck("baselines", "show", "task").stdout
    assert unstuck("baselines", "forget", "task").returncode == 0
    assert "No baselines" in unstuck("baselines", "list").stdout


def test_the_learned_detectors_are_fitted_in_the_background_when_they_are_due(tmp_path):
    chance = random.Random(0)

    def night(factor=1.0):
        def amounts():
            return {name: 500 * factor * chance.uniform(0.9, 1.1) for name in ("rows", "text", "requests")}

        return Night("", "", {f"step {number}": StepTrace(number, amounts()) for number in range(4)})

    with closing(Store(db := str(tmp_path / "cases.db"))) as store:
        stored = StoredBaseline(store, "job")
        for number in range(20):
            assert not stored.claim_fitting(20), number
            stored.add("task", "", asdict(night()), keep=30)
        start_fitting(store, db, {"job": 20})
        assert not stored.claim_fitting(20)
        deadline = time.monotonic() + 600
        while not (content := stored.model()) and time.monotonic() < deadline:
            time.sleep(0.2)
    model = JobModel.from_bytes(content)
    assert [signal.score >= 1 for each in (night(), night(0.4)) for signal in model.judge(each)] == [0, 0, 1, 1]
