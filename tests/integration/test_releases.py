"""Today's code uses the files that a release wrote, and keeps its interface. See tests/formats/README.md."""

import asyncio
import json
import re
import shutil
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pytest

from fixtures import services
from fixtures.agent_runs import GOAL, paging, standing_still, steps_of
from fixtures.chaos import Worker
from fixtures.models import ScriptedModel, following
from fixtures.release import FOLDER_PLACEHOLDER, RUN_FLAGS, browser_for, database_rows, interface, pages
from fixtures.site import Site

RELEASES = sorted(file.parent for file in (Path(__file__).parents[1] / "formats").glob("*/interface.json"))
SHIPPED = [{"to": "ship"}]


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def inspected(hold):
    return [{"to": "claim", "hold": hold}, {"to": "inspect", "hold": hold}]


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def promised(release):
    return read_json(release / "interface.json")


@pytest.fixture
def runs(release, unstuck):
    """Restores the release's working folder as the command's own, and returns the ids of its runs by label."""
    shutil.copytree(release, unstuck.folder, dirs_exist_ok=True)
    home = (unstuck.folder / "home").rename(unstuck.folder / ".unstuck")
    for file in home.rglob("*.json*"):
        file.write_text(file.read_text().replace(FOLDER_PLACEHOLDER, str(unstuck.folder)))
    return read_json(release / "runs.json")


@pytest.fixture
def site(tmp_path_factory, monkeypatch):
    with Site(pages()) as served:
        monkeypatch.setenv("UNSTUCK_BROWSER", browser_for(served, tmp_path_factory.mktemp("browser")))
        yield served


@pytest.fixture
def run(unstuck, runs, site):
    def run_task(task, *flags, status="passed", env=None):
        done = unstuck("run", task, *RUN_FLAGS, "--operator", "none", *flags, env=env)
        result = json.loads(done.stdout or "{}")
        assert result.get("status") == status, done.stderr
        return result

    return run_task


@contextmanager
def dashboard(unstuck):
    """Yields a function that makes one request to `unstuck serve`, and returns the status and the body."""
    with unstuck.start("serve", "--port", "0") as server:
        try:
            address = re.search(r"(http://\S+)/", server.stdout.readline())[1]

            def request(method, path):
                body = b'{"text": "done"}' if method == "POST" else None
                sent = urllib.request.Request(address + path, body, {"Content-Type": "application/json"}, method=method)
                try:
                    response = urllib.request.urlopen(sent, timeout=60)
                except urllib.error.HTTPError as error:
                    response = error
                with response:
                    return response.status, response.read()

            yield request
        finally:
            server.kill()


def test_a_release_is_recorded():
    assert RELEASES


def test_the_database_opens_with_every_row(unstuck, runs):
    columns, before = database_rows(db := unstuck.folder / "cases.db")
    assert all(before[table] for table in ("cases", "ledger", "elements", "skills"))
    # Importing opens the database for writing, and so migrates it.
    assert unstuck("cases", "import", "cases.json").stdout.startswith("Added 0 of")
    assert database_rows(db, columns)[1] == before
    listed = {case["id"]: case for case in json.loads(unstuck("cases", "list", "--json").stdout)}
    assert all(case.items() <= listed[case["id"]].items() for case in read_json(unstuck.folder / "cases.json")["cases"])


def test_a_stored_case_is_reused_and_the_journal_is_appended_to(run, site, unstuck):
    site.load(pages(banner=True))
    before = (journal := unstuck.folder / ".unstuck/journal.jsonl").read_text().splitlines()
    (incident,) = run("ship.yaml")["incidents"]
    assert incident["case"] is not None and site.writes == SHIPPED
    after = journal.read_text().splitlines()
    assert after[: len(before)] == before and json.loads(after[len(before)]).keys() >= json.loads(before[0]).keys()


def test_a_remembered_element_is_found_after_its_id_changes(run, site):
    site.load(pages(button_id="button-52"))
    run("ship.yaml")
    assert site.writes == SHIPPED


def test_a_stored_lesson_is_replayed_on_another_row(run, site):
    run("inspect.yaml", "--var", "hold=Hold C")
    assert site.writes == inspected("Hold C")


def test_a_stored_skill_runs_without_a_call_to_the_model(run, site):
    with ScriptedModel(following(("give_up",))) as model:
        run("refund.yaml", env=model.environment)
    assert (site.writes, model.requests) == ([{"to": "refund", "id": "101"}], [])


def test_resuming_a_finished_job_returns_its_outputs_and_writes_nothing(run, site):
    assert (run("ship.yaml", "--resume")["outputs"], site.writes) == ({"order": "Order 1041"}, [])


def test_a_write_in_doubt_blocks_a_new_run(run, site):
    result = run("pay.yaml", status="needs_human")
    assert ([each["action"] for each in result["in_doubt"]], site.writes) == (['click "Pay"'], [])


@pytest.mark.parametrize(
    ("label", "answers", "writes"),
    [
        ("parked_in_doubt", ["done"], [{"to": "receipt"}]),
        ("parked_stuck", ["skip"], []),
    ],
)
def test_a_parked_run_takes_its_answer_and_repeats_no_write(unstuck, runs, site, label, answers, writes):
    # The stored lesson would get the stuck run going before it reads its answer.
    assert unstuck("cases", "forget", "--all").returncode == 0
    done = unstuck("answer", runs[label], *answers, "--json")
    assert (done.returncode, site.writes) == (0, writes), done.stderr
    assert json.loads(done.stdout)["in_doubt"] == []
    assert not (unstuck.folder / ".unstuck/runs" / runs[label] / "parked.json").exists()


def test_a_kept_login_signs_in(run, site):
    run("ship.yaml", "--keep-login", "login.json")
    assert site.writes == SHIPPED and "/login" not in [request.path for request in site.requests]


def test_an_export_imports_into_a_new_database_and_its_lesson_works(run, site, unstuck):
    count = len(read_json(unstuck.folder / "cases.json")["cases"])
    assert unstuck("cases", "import", "cases.json", "--trust", "--db", "new.db").stdout.startswith(f"Added {count} of")
    run("inspect.yaml", "--var", "hold=Hold C", "--db", "new.db")
    assert site.writes == inspected("Hold C")


def test_a_policy_file_takes_effect(run, site):
    # With the default `resends`, this write would be retried and the run would pass.
    throttled = {"status": 429, "refused": True, "headers": {"Retry-After": 1}, "body": "Too many requests"}
    site.load(pages() | {"POST /renew": [throttled, {"json": {}}]})
    assert run("renew.yaml", status="needs_human") and site.writes == []


def test_a_trained_model_scores_runs(unstuck, runs):
    lines = [
        {"id": kind.__name__, "goal": GOAL, "steps": list(steps_of(kind, 20))} for kind in (paging, standing_still)
    ]
    (unstuck.folder / "agent.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    done = unstuck("analyze", "agent.jsonl", "--model", "sentinel.npz", "--json")
    healthy, stuck = map(json.loads, done.stdout.splitlines())
    assert not healthy["alerts"]
    assert {"lstm", "isolation_forest"} & {name for alert in stuck["alerts"] for name in alert["detectors"]}


def test_run_records_are_served_whole(unstuck, runs):
    with dashboard(unstuck) as request:
        assert len(json.loads(request("GET", "/api/runs")[1])["runs"]) == len(runs)
        for label, run_id in runs.items():
            folder = unstuck.folder / ".unstuck/runs" / run_id
            trace = [json.loads(line) for line in (folder / "trace.jsonl").read_text().splitlines()]
            served = json.loads(request("GET", f"/api/runs/{run_id}")[1])
            assert served["entries"] == [{key: entry[key] for key in entry if key != "sketch"} for entry in trace]
            assert bool(served["parked"]) == label.startswith("parked")
            for picture in folder.glob("pictures/*"):
                assert request("GET", f"/api/runs/{run_id}/pictures/{picture.name}") == (200, picture.read_bytes())


def test_run_records_can_be_reported_analyzed_and_healed_from(unstuck, runs):
    for run_id in runs.values():
        assert unstuck("report", run_id, "-o", "report.html").returncode == 0
        task = read_json(unstuck.folder / ".unstuck/runs" / run_id / "result.json")["task"]
        assert task in (unstuck.folder / "report.html").read_text()
    assert len(unstuck("analyze", ".unstuck", "--json").stdout.splitlines()) == len(runs)
    assert unstuck("heal", runs["recovered"], "--apply").returncode == 0
    assert "Reject" in (unstuck.folder / "ship.yaml").read_text()


@pytest.fixture
def temporal():
    with services.temporal() as address:
        yield address


def test_a_worker_runs_a_submitted_job(release, temporal, site, tmp_path):
    from temporalio.client import Client

    job = read_json(release / "fleet-job.json")

    async def submit():
        client = await Client.connect(temporal)
        return await client.execute_workflow(job["workflow"], job["input"], id=job["id"], task_queue=job["queue"])

    worker = Worker(tmp_path, temporal, "cases.db")
    try:
        outcome = asyncio.run(asyncio.wait_for(submit(), 150))
    finally:
        worker.kill()
    assert outcome["result"]["status"] == "passed", outcome
    assert site.writes == [{"to": "renew", "number": "L-1"}, {"to": "renew", "number": "L-2"}]


def test_every_command_and_flag_still_exists(promised):
    commands = interface.commands()
    assert promised["commands"].keys() <= commands.keys()
    for name, then in promised["commands"].items():
        now, count = commands[name], len(then["arguments"])
        assert {flag: now["flags"].get(flag) for flag in then["flags"]} == then["flags"], name
        assert now["arguments"][:count] == then["arguments"], name
        added = [
            *now["arguments"][count:],
            *(now["flags"][flag] for flag in now["flags"].keys() - then["flags"].keys()),
        ]
        assert not any("required" in each for each in added), name


def test_every_pytest_flag_still_exists(promised, tmp_path):
    done = subprocess.run([sys.executable, "-m", "pytest", "--help"], cwd=tmp_path, capture_output=True, text=True)
    assert set(promised["pytest_flags"]) <= set(re.findall(r"--[\w-]+", done.stdout))


def test_every_http_route_still_exists(promised, unstuck, runs):
    with dashboard(unstuck) as request:
        not_found = request("GET", "/api/no-such-route")
        for route in promised["routes"]:
            status, body = request(*route.format(run=runs["recovered"], name="0-before.jpg").split())
            # A route may refuse, as /api/fleet does without --temporal, but only in words of its own.
            assert (status, body) != not_found and status in (200, 404, 409), route


def test_every_result_field_still_exists(promised, run, site):
    site.load(pages(banner=True))
    with ScriptedModel(following(("click", "Refund", "ORD-101"))) as model:
        results = [
            run("ship.yaml", "--db", "new.db"),
            run("pay.yaml", "--db", "new.db", status="needs_human"),
            run("refund.yaml", "--db", "new.db", env=model.environment),
        ]
    assert set(promised["result_fields"]).difference(*map(interface.json_fields, results)) == set()


def test_every_python_name_still_takes_its_parameters(promised):
    for name, then in promised["python"].items():
        now = interface.describe_python(name)
        for key in ("attributes", "bases", "keywords"):
            assert set(then.get(key, ())) <= set(now.get(key, ())), name
        if "positional" in then:
            assert now["positional"][: len(then["positional"])] == then["positional"], name
            assert set(now["required"]) <= set(then["required"]) and now["async"] == then["async"], name
