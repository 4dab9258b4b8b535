import asyncio
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from PIL import Image

import unstuck as api
from fixtures.processes import descendants, is_alive
from fixtures.scenario import PASSWORD
from fixtures.site import Site

SAVE = "<button onclick=\"send('save','Saved')\">Save</button>"
WALL = "<div class=scrim><div>We use cookies. <button onclick=\"conceal('.scrim')\">Reject</button></div></div>"
PAY = {
    "/": "<form method=post action=/pay><label>Amount <input name=n></label><button>Pay</button></form>",
    "POST /pay": [{"status": 504, "body": "Gateway Time-out"}, "Paid"],
}


def test_results_go_to_standard_output_one_a_task(unstuck):
    (unstuck.folder / "agent.py").write_text("raise SystemExit('this is the agent of the user')")
    with Site({"/": SAVE + WALL}) as site:
        good = unstuck.write(site, "[{click: Save, expect: Saved}]")
        bad = unstuck.write(site, "[{extract: words, from: {css: button, nth: 1}}, {expect: Never}]", "bad.yaml")
        done = unstuck("run", good, bad, "--json")
    first, second = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, first["status"], second["status"]) == (1, "passed", "failed")
    assert site.writes == [{"to": "save"}]
    assert "diagnosis" in done.stderr and "\x1b" not in done.stderr
    assert second["outputs"] == {"words": "Save"} and Image.open(second["screenshot"]).width > 600
    trace = [json.loads(line) for line in Path(first["folder"], "trace.jsonl").read_text().splitlines()]
    assert trace[0]["version"] == 1 and {"event", "alert", "tried", "ended"} <= {entry["type"] for entry in trace}


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["run", "slip.yaml"], ["slip.yaml:2", "click"]),
        (["check", "slip.yaml"], ["slip.yaml:2", "click"]),
        (["run", "nowhere.yaml"], ["nowhere.yaml"]),
        (["run", "ok.yaml", "--var", "base"], ["--var", "NAME="]),
        (["run", "ok.yaml", "--without", "case"], ["`cases`"]),
        (["run", "ok.yaml", "--resume", "--fresh"], ["exclude"]),
        (["run", "ok.yaml", "--db", "ok.yaml"], ["not a database", "left as it is"]),
        (["cases", "show", "7"], ["no case 7"]),
        (["cases", "import", "ok.yaml"], ["ok.yaml:1", "not JSON"]),
    ],
)
def test_bad_input_exits_2_with_the_fix(unstuck, args, words):
    (unstuck.folder / "slip.yaml").write_text("steps:\n  - clik: Save\n")
    (unstuck.folder / "ok.yaml").write_text("steps: [{wait: 0}]\n" + "# padding\n" * 20)
    done = unstuck(*args)
    assert done.returncode == 2 and all(word in done.stderr for word in words), done.stderr


def test_a_write_in_doubt_is_settled_by_a_person_on_resuming(unstuck):
    with Site({**PAY, "/after": SAVE}) as site:
        steps = (
            f"[{{fill: Amount, with: 4}}, {{click: Pay, expect: Paid}}, {{goto: '{site.url}/after'}}, {{click: Save}}]"
        )
        task = unstuck.write(site, steps)
        first = unstuck("run", task, "--json")
        assert first.returncode == 3 and json.loads(first.stdout)["in_doubt"][0]["step"] == 2
        assert unstuck("run", task).returncode == 3
        assert unstuck("run", task, "--resume", "--operator", "prompt").returncode == 3
        assert unstuck("run", task, "--resume", "--operator", "prompt", answers="nonsense\ndone\n").returncode == 0
    assert site.writes == [{"to": "pay", "n": "4"}, {"to": "save"}]


def test_piped_answers_survive_a_typo(unstuck):
    page = """<button onclick='go.disabled=false'>Unlock</button>
        <button id=go disabled onclick="send('go','Gone')">Go</button>"""
    with Site({"/": page}) as site:
        task = unstuck.write(site, "[{click: Go, expect: Gone}]")
        done = unstuck("run", task, "--operator", "prompt", answers="clik: Unlock\r\nclick: Unlock\r\nretry")
    assert done.returncode == 0 and "`click`" in done.stderr and site.writes == [{"to": "go"}]


def test_cases_move_between_case_bases(unstuck):
    with Site({"/": SAVE + WALL}) as site:
        unstuck("run", unstuck.write(site, "[{click: Save}]"))
    assert "dismiss_blocker" in unstuck("cases", "list").stdout
    assert json.loads(unstuck("cases", "show", "1").stdout)["params"] == {"choices": ["Reject"]}
    unstuck("cases", "export", "out.json")
    assert unstuck("cases", "export", "cases.db").returncode == 2
    assert "Added 1" in unstuck("cases", "import", "out.json", "--db", "other.db").stdout
    assert "Added 0" in unstuck("cases", "import", "out.json", "--db", "sqlite:///other.db").stdout
    unstuck("cases", "forget", "1")
    assert unstuck("cases", "list", "--json").stdout.strip() == "[]"


def test_a_secret_is_painted_over_and_page_text_cannot_steer_the_terminal(unstuck):
    page = """<label>Key <input oninput="q('h1').textContent=value"></label><h1 style="color:red"></h1>
        <button onclick="alert('Error \\u001b[2J '+encodeURIComponent(q('input').value))">Save</button>"""
    with Site({"/": page}) as site:
        done = unstuck("run", unstuck.write(site, '[{fill: Key, with: "${PASSWORD}"}, {click: Save}]'), "--json")
    assert done.returncode == 1 and "\x1b" not in done.stderr and "Error" in done.stderr
    assert PASSWORD[:6] not in done.stdout + done.stderr
    colours = Image.open(json.loads(done.stdout)["screenshot"]).getcolors(1 << 20)
    assert not any(red > 180 and green < 90 for _, (red, green, _) in colours)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(("sign", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_an_interrupted_run_leaves_a_record_and_no_browser(unstuck, sign, code):
    with (
        Site({"/": SAVE}) as site,
        unstuck.start("run", unstuck.write(site, "[{wait: 100}]"), start_new_session=True) as process,
    ):
        assert any("goto" in line for line in process.stderr)
        started = descendants(process.pid)
        # Ctrl-C reaches the whole group.
        (os.killpg if sign == signal.SIGINT else os.kill)(process.pid, sign)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    deadline = time.monotonic() + 30
    while any(map(is_alive, started)) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert process.returncode == code and len(started) > 2 and not any(map(is_alive, started))
    (result,) = unstuck.folder.glob(".unstuck/runs/*/result.json")
    assert json.loads(result.read_text())["reason"] == "the run was interrupted"


def test_the_demo_passes_and_learns(full_browser, unstuck):
    done = unstuck("demo")
    assert done.returncode == 0, done.stdout
    assert "(from case" in done.stdout.partition("Second run")[2] and not list(unstuck.folder.iterdir())


def test_the_doctor_says_what_is_missing(unstuck, full_browser):
    assert unstuck("doctor").returncode == 0
    done = unstuck("doctor", env={"UNSTUCK_BROWSER": "/no/such/browser"})
    assert done.returncode == 2 and "UNSTUCK_BROWSER" in done.stdout


def test_start_up_imports_nothing_heavy():
    code = "import sys, unstuck.cli.commands; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"playwright", "sqlalchemy", "numpy", "PIL", "yaml", "torch"} & set(loaded)


def test_python_runs_a_task_inside_and_outside_an_event_loop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("task.yaml").write_text("start: ${base}/\nsteps: [{click: Save, expect: Saved}]")

    async def both(url):
        return [await api.arun("task.yaml", vars={"base": url}), api.run("task.yaml", vars={"base": url})]

    with Site({"/": SAVE}) as site:
        results = [api.run("task.yaml", vars={"base": site.url}), *asyncio.run(both(site.url))]
    assert [result.status for result in results] == ["passed"] * 3 and len(site.writes) == 3
    with pytest.raises(api.TaskError, match="base"):
        api.run("task.yaml")
