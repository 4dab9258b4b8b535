import asyncio
import json
import signal
import subprocess
import time
import urllib.request
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from fixtures import services
from fixtures.chaos import Worker, run_chaos
from fixtures.leaks import find_leak
from fixtures.scenario import PASSWORD
from fixtures.site import Site
from unstuck.agent.browser.discovery import installed_browser
from unstuck.agent.browser.launcher import Launcher
from unstuck.agent.browser.owned import OwnedSession
from unstuck.core.policy import load_policy
from unstuck.core.redaction import Redactor
from unstuck.fleet.bundle import unpack


@pytest.fixture
def fleet(postgres, tmp_path_factory):
    with services.temporal() as address:
        folder, db, workers = tmp_path_factory.mktemp("worker"), services.new_database(postgres), []

        def start(*flags):
            workers.append(Worker(folder, address, db, *flags))
            return workers[-1]

        def ask(*words):
            command = [services.program("temporal"), *words, "--address", address, "-o", "json"]
            return subprocess.run(command, capture_output=True, text=True, check=True).stdout

        try:
            yield SimpleNamespace(
                address=address, db=db, folder=folder, start=start, ask=ask, at=("--temporal", address)
            )
        finally:
            for worker in workers:
                worker.kill()


def test_a_job_takes_its_files_waits_for_a_person_through_a_restart_and_brings_back_its_own(fleet, unstuck):
    pages = {
        "/": """<label>Key <input type=password></label><a href=/r.csv>Report</a> <a href=/k.txt download>Keys</a><form onsubmit="sendForm(event,'in','Got it')"><label>Scan <input type=file onchange="files[0].text().then(t => scan.value = t)"></label>
            <input type=hidden id=scan name=scan><button>Send</button></form><button onclick='go.disabled=false'>Unlock</button><button id=go disabled onclick="send('go','Gone')">Go</button>""",
        "/r.csv": {"body": "a,b", "headers": {"Content-Type": "text/csv", "Content-Disposition": "attachment"}},
        "/k.txt": {"body": PASSWORD, "headers": {"Content-Type": "text/plain"}},
    }
    files = {
        "common/key.yaml": '- {fill: Key, with: "${PASSWORD}"}',
        "jobs/in.csv": "file\nscan.txt",
        "jobs/scan.txt": "scanned",
        "jobs/task.yaml": """start: ${base}/\nsecrets: [PASSWORD]\nsteps:
            - include: ../common/key.yaml
            - {download: Report, to: out/report.csv}
            - {download: Keys, to: keys.txt}
            - {for_each: in.csv, steps: [{upload: Scan, file: "${item.file}"}, {click: Send, expect: Got it}]}
            - {click: Go, expect: Gone}
            - {extract: said, all: {role: status}, to: said.json}""",
    }
    for name, text in files.items():
        (unstuck.folder / name).parent.mkdir(exist_ok=True)
        (unstuck.folder / name).write_text(text)
    first, port = fleet.start(), services.free_port()
    with Site(pages) as site:
        submit = ("submit", "jobs/task.yaml", *fleet.at, "--var", f"base={site.url}")
        asking = unstuck(*submit, "--wait", "--json")
        assert asking.returncode == 3 and "jobs/task.yaml:8" in asking.stderr, asking.stderr
        assert "already in the fleet" in unstuck(*submit).stderr
        first.process.send_signal(signal.SIGTERM)
        assert first.process.wait(60) == 0 and not first.running_jobs
        (unstuck.folder / "jobs/out/report.csv").unlink()
        with unstuck.start("serve", "--port", 0, *fleet.at) as server, sync_playwright() as playwright:
            try:
                page = playwright.chromium.launch(executable_path=installed_browser()).new_page()
                page.goto(server.stdout.readline().split()[-1])
                page.get_by_role("button", name="click: Unlock").click(timeout=60000)
                second = fleet.start("--metrics", str(port))
                expect(page.get_by_text("No job is waiting")).to_be_visible(timeout=90000)
            finally:
                server.kill()
        job = json.loads(asking.stdout)["job"]
        outcome = json.loads(fleet.ask("workflow", "result", "-w", job))["result"]
    assert outcome["result"]["status"] == "passed" and site.writes == [{"to": "in", "scan": "scanned"}, {"to": "go"}], (
        outcome
    )
    assert sorted(unpack(outcome["files"])) == ["jobs/out/report.csv", "jobs/said.json"]
    (left,) = map(Path, outcome["result"]["left_on_worker"])
    assert left.name == "keys.txt" and PASSWORD in left.read_text()
    left.unlink()
    history = fleet.ask("workflow", "show", "-w", job)
    assert not find_leak(PASSWORD, fleet.folder, history) and not Redactor({"": PASSWORD}).holds_secret(history)
    assert (
        'unstuck_attempts_total{status="passed"} 1.0'
        in urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics").read().decode()
    )
    assert {"ready", "started", "step", "ended"} <= {each["event"] for each in second.lines}
    assert "would enter Temporal's history" in unstuck(*submit, "--var", f"note={PASSWORD}").stderr
    nightly = (*submit, "--cron", "0 2 * * *", "--cron-timezone")
    assert "no time zone `Berlin`" in unstuck(*nightly, "Berlin").stderr
    assert unstuck(*nightly, "Asia/Kolkata").stdout.strip() == job
    assert "T20:30:00Z" in fleet.ask("schedule", "describe", "-s", job)


def test_a_rate_spaces_the_starts_of_jobs(fleet, unstuck):
    (unstuck.folder / "rows.csv").write_text("n\n1\n2\n3")
    worker = fleet.start("--rate", "30")
    with Site({"/": "<h1>Orders</h1>"}) as site:
        done = unstuck("submit", unstuck.write(site, "[{expect: Orders}]"), *fleet.at, "--rows", "rows.csv", "--wait")
    starts = [datetime.fromisoformat(each["time"]) for each in worker.lines if each["event"] == "started"]
    # The first one's browser may be slow to start.
    assert done.returncode == 0 and len(starts) == 3 and (starts[2] - starts[0]).total_seconds() > 2, done.stderr


def test_a_job_that_is_terminated_during_its_write_blocks_the_next(fleet, unstuck):
    refused = unstuck("worker", *fleet.at, "--db", fleet.db, env={"TEMPORAL_NAMESPACE": "absent"})
    assert refused.returncode == 2 and "TEMPORAL_NAMESPACE" in refused.stderr
    first = fleet.start()
    with Site({"/": "<button onclick=\"send('pay','Paid')\">Pay</button>", "POST /pay": [{"delay": 30}, {}]}) as site:
        submit = ("submit", unstuck.write(site, "[{click: Pay, expect: Paid}]"), *fleet.at)
        job, deadline = unstuck(*submit).stdout.strip(), time.monotonic() + 90
        while not site.writes and time.monotonic() < deadline:
            time.sleep(0.05)
        first.kill()
        fleet.ask("workflow", "terminate", "-w", job)
        fleet.start()
        assert "in doubt" in unstuck(*submit, "--wait").stderr and len(site.writes) == 1
        assert unstuck(*submit, "--wait", "--fresh").returncode == 0 and len(site.writes) == 2


def test_killed_and_frozen_workers_repeat_no_write_and_lose_no_job(fleet):
    invoices = [f"INV-{n:04}" for n in range(14)]
    report = run_chaos(fleet.folder, fleet.address, fleet.db, invoices, workers=2, every=1.5, max_faults=2)
    assert (
        report.faults(invoices) == []
        and (report.kills, report.freezes) == (1, 1)
        and max(report.takeovers) < float("inf")
    )


def test_a_page_whose_lease_has_run_out_takes_no_click_and_sends_no_late_write():
    async def wake(url, seconds):
        session = OwnedSession(launcher := Launcher(), load_policy())
        await session.open()
        await session.page.goto(url)
        session.fence = lambda: time.time() + seconds
        await session.call(None, "look")
        await session.page.evaluate("(async () => post('late'))().catch(() => {})")
        await session.page.mouse.click(
            *(await session.page.evaluate("[q('button').offsetLeft + 5, q('button').offsetTop + 5]"))
        )
        await session.page.wait_for_timeout(700)
        await launcher.close()

    with Site({"/": "<form method=post action=/pay><button>Pay</button></form>"}) as site:
        asyncio.run(wake(site.url, -1))
        assert not site.writes
        asyncio.run(wake(site.url, 600))
        assert site.writes == [{"to": "late"}, {"to": "pay"}]


def test_a_job_never_overlaps_its_schedule_and_a_batch_is_not_submitted_twice(fleet, unstuck):
    (unstuck.folder / "rows.csv").write_text("name\na\nb")
    with Site({"/": "<button onclick=\"send('pay','Paid')\">Pay</button>"}) as site:
        batch = ("submit", unstuck.write(site, "[{click: Pay, expect: Paid}]"), *fleet.at, "--rows", "rows.csv")
        assert "No worker serves" in unstuck(*batch).stderr
        fleet.start()
        assert unstuck(*batch, "--resume", "--wait").stderr.count("passed: row") == 2 == len(site.writes)
        steps = "[{click: Pay, expect: Paid}, {ask: 'Go on?', as: word}]"
        submit = ("submit", unstuck.write(site, steps, "nightly.yaml"), *fleet.at)
        fleet.ask("schedule", "trigger", "-s", unstuck(*submit, "--cron", "0 2 * * *").stdout.strip())
        deadline = time.monotonic() + 90
        while len(site.writes) < 3 and time.monotonic() < deadline:
            time.sleep(0.05)
        refused = unstuck(*submit, "--wait", "--fresh")
        assert refused.returncode == 2 and "already running" in refused.stderr and len(site.writes) == 3


def test_keyed_rows_and_loops_are_done_once_by_the_fleet(fleet, unstuck):
    no, lost = {"refused": True, "status": 422, "body": "<p role=alert>Blocked</p>"}, {"status": 504}
    form = "<form method=post action=/pay><label>Invoice <input name=n></label><button>Pay</button></form>"
    replies = {"B": [no, "Paid"], "C": lost}
    pay = '{goto: /}, {fill: Invoice, with: "${row.n}"}, {click: Pay, expect: Paid}'
    (rows := unstuck.folder / "rows.csv").write_text("n\nA\nB")
    worker = fleet.start()
    with Site({"/": form, "POST /pay": lambda request: replies.get(request.fields["n"], "Paid")}) as site:
        options = *fleet.at, "--wait", "--json"
        by_rows = (
            "submit",
            unstuck.write(site, f"[{pay}]"),
            "--rows=rows.csv",
            "--key=n",
            "--results=out.json",
            *options,
        )
        assert unstuck(*by_rows).returncode == 1
        assert [row["status"] for row in json.loads((unstuck.folder / "out.json").read_text())] == ["passed", "failed"]
        assert unstuck(*by_rows).returncode == 0
        rows.write_text("n\nC\nA\nD")
        loop = f'[{{for_each: rows.csv, as: row, key: "${{row.n}}", results: items.csv, steps: [{pay}]}}]'
        by_loop = "submit", unstuck.write(site, loop), *options
        assert [each["status"] for each in json.loads(unstuck(*by_loop).stdout)["items"]] == [
            "in_doubt",
            "done",
            "done",
        ]
        assert unstuck("items", "settle", "C", "done", "--db", fleet.db).returncode == 0
        assert unstuck(*by_loop).returncode == 0 and "in_doubt" not in (unstuck.folder / "items.csv").read_text()
        rows.write_text("n\nE")
        replies["E"] = {"delay": 60}
        job = json.loads(unstuck(*(each for each in by_loop if each != "--wait")).stdout)["job"]
        deadline = time.monotonic() + 90
        while len(site.writes) < 5 and time.monotonic() < deadline:
            time.sleep(0.05)
        worker.kill()
        fleet.ask("workflow", "terminate", "-w", job)
        fleet.start()
        assert json.loads(unstuck(*by_loop).stdout)["items"][0]["status"] == "in_doubt"
    assert [write["n"] for write in site.writes] == ["A", "B", "C", "D", "E"]
