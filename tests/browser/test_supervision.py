import json
import os
import signal
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

from fixtures.scenario import Run, Scenario, Truth
from fixtures.site import Site

SAVE = "<h1>Total 7</h1><button onclick=\"send('save','Saved')\">Save</button>"


def test_a_step_that_keeps_needing_recovery_is_reported_while_the_job_still_passes(product):
    well = Run({"/": SAVE}, [{"click": "Save"}], Truth(writes=[{"to": "save"}]))
    renamed = replace(well, pages={"/": SAVE.replace(">Save<", ">Save changes<")})
    verdict = product.play(Scenario("drift", "", [well] * 5 + [renamed] * 3))
    recoveries = [[each for each in run.result["drift"] if "recovery" in each["drift"]] for run in verdict.runs]
    assert verdict.verdict == "ok" and [len(each) for each in recoveries] == [0] * 7 + [1]
    assert 'drifting: click "Save"' in verdict.runs[-1].stderr


def test_detectors_in_shadow_are_journalled_and_raise_nothing(unstuck):
    with Site({"/": SAVE}) as site:
        task = unstuck.write(site, "[{expect: Never shown}]")
        shadow = [f"--shadow={name}" for name in ("state_invariance", "progress")]
        (incident,) = json.loads(unstuck("run", task, "--json", "--strict", *shadow).stdout)["incidents"]
    assert incident["detectors"][0] == "failures_running" and "progress" not in incident["detectors"]
    kinds = [json.loads(line)["kind"] for line in (unstuck.folder / ".unstuck/journal.jsonl").read_text().splitlines()]
    assert kinds[0] == "shadow" and kinds[-1] == "alert"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_watchdog_is_replaced_when_it_dies_and_ends_a_run_that_hangs(unstuck):
    (unstuck.folder / "policy.toml").write_text("version = 1\nwatchdog = 8\n")
    with Site({"/": SAVE, "POST /save": {"delay": 35}}) as site:
        task = unstuck.write(site, "[{extract: total, from: {css: h1}}, {click: Save, expect: Saved}]")
        with unstuck.start("run", task, "--json", "--policy", "policy.toml") as run:
            assert any("extract" in line for line in run.stderr)
            children = [
                int(pid)
                for file in Path(f"/proc/{run.pid}/task").glob("*/children")
                for pid in file.read_text().split()
            ]
            (dog,) = [pid for pid in children if b"watchdog" in Path(f"/proc/{pid}/cmdline").read_bytes()]
            os.kill(dog, signal.SIGKILL)
            assert any("watchdog died" in line for line in run.stderr)
            while not site.writes and run.poll() is None:
                time.sleep(0.1)
            # The new watchdog learns of the run with the next heartbeat.
            time.sleep(3)
            run.send_signal(signal.SIGSTOP)
            result = json.loads(run.communicate(timeout=90)[0])
    assert (result["status"], result["outputs"]) == ("needs_human", {"total": "Total 7"})
    assert "watchdog" in result["reason"] and result["in_doubt"][0]["step"] == 2
    assert json.loads(Path(result["folder"], "result.json").read_text())["steps"][0]["status"] == "passed"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_run_uses_the_driver_that_it_started_before_anything_else(unstuck):
    with Site({"/": SAVE, "POST /save": {"delay": 2}}) as site:
        task = unstuck.write(site, "[{extract: total, from: {css: h1}}, {click: Save, expect: Saved}]")
        with unstuck.start("run", task) as run:
            assert any("extract" in line for line in run.stderr)
            children = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
            is_driver = [b"run-driver" in Path(f"/proc/{pid}/cmdline").read_bytes() for pid in children]
            run.communicate(timeout=60)
    # The other is the watchdog, which a driver that was started on demand would follow.
    assert (is_driver, run.returncode) == ([True, False], 0)
