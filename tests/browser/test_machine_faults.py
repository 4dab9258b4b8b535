import contextlib
import json
import os
import resource
import signal
import sqlite3
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from fixtures.processes import descendants, signal_all
from fixtures.site import Site

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
PAGE = "".join(f"<button onclick=\"send('{name}','{name} done')\">{name}</button>" for name in ("Save", "Pay", "Ship"))
STEPS = "[{click: Save, expect: Save done}, {click: Pay, expect: Pay done}, {click: Ship, expect: Ship done}]"


@pytest.fixture
def struck(unstuck):
    """Runs the job, strikes its process while the site holds the payment's reply, and then resumes it."""

    def run(blow):
        paying, hit = threading.Event(), threading.Event()

        def pay(request):
            paying.set()
            hit.wait(60)
            return {"json": {}}

        with Site({"/": PAGE, "POST /Pay": pay}) as site:
            with unstuck.start("run", task := unstuck.write(site, STEPS), "--json") as process:
                assert paying.wait(90)
                with contextlib.ExitStack() as lasting:
                    blow(process, lasting)
                    hit.set()
                    told = process.communicate(timeout=140)[1]
            assert "Traceback" not in told, told
            assert json.loads(unstuck("run", task, "--json").stdout)["in_doubt"][0]["step"] == 2
            assert [each["to"] for each in site.writes] == ["Save", "Pay"], told
            assert unstuck("run", task, "--resume", "--operator=prompt", answers="done\n").returncode == 0
            assert [each["to"] for each in site.writes] == ["Save", "Pay", "Ship"]
        return process.returncode, told

    return run


def test_a_disk_that_fills(struck):
    code, told = struck(lambda process, _: resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, 0)))
    assert code == 2 and "space" in told


def test_a_database_that_another_program_locks(struck, unstuck):
    def lock(_, lasting):
        lasting.enter_context(contextlib.closing(sqlite3.connect(unstuck.folder / "cases.db"))).execute(
            "BEGIN EXCLUSIVE"
        )

    code, told = struck(lock)
    assert code == 2 and "Another program holds it" in told


def test_a_browser_that_is_killed(struck):
    def kill(process, _):
        family = descendants(process.pid)
        signal_all([each for each in family if b"--remote-debugging" in command_of(each)], signal.SIGKILL)

    def command_of(pid):
        with contextlib.suppress(OSError):
            return Path(f"/proc/{pid}/cmdline").read_bytes()
        return b""

    code, told = struck(kill)
    assert code == 3 and "may have taken effect" in told


def test_sigterm(struck):
    def end(process, _):
        process.terminate()
        process.wait(60)

    assert struck(end)[0] == 143


@pytest.mark.parametrize(("db", "words"), [("cases.db", "cases.db"), ("../cases.db", "UNSTUCK_HOME")])
def test_a_folder_that_cannot_be_written(unstuck, db, words):
    (folder := unstuck.folder / "kept").mkdir(0o555)
    # Root writes anywhere, unless it gives that right up.
    humbled = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] * (not os.geteuid())
    with Site({"/": PAGE}) as site:
        command = [*humbled, unstuck.program, "run", f"../{unstuck.write(site, STEPS)}", "--db", db]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    assert (done.returncode, site.writes) == (2, []) and words in done.stderr and "Traceback" not in done.stderr
