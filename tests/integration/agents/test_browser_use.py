import json
import os
import subprocess
from pathlib import Path

import pytest

import unstuck as package
from fixtures.browser_use_setting import PYTHON, QUIET
from fixtures.site import Site
from unstuck.agent.browser.discovery import installed_browser

ROOT = Path(__file__).parents[3]
PAGE = "<button>Continue</button><time></time><script>setInterval(()=>q('time').textContent=Date(),200)</script>"


@pytest.mark.skipif(
    not PYTHON.exists() or not installed_browser(), reason="needs `make .venv-browser-use` and a system browser"
)
@pytest.mark.parametrize("mode", ["heeds", "ignores"])
# browser-use ends only the process that it started, which for the headless shell is a wrapper script.
@pytest.mark.usefixtures("full_browser")
def test_the_hook_advises_or_stops_a_real_agent(unstuck, mode):
    # The hook needs none of our dependencies, so the package alone is put on the path.
    path = str(Path(package.__file__).parents[1])
    environment = {**os.environ, **QUIET, "PYTHONPATH": path}
    with Site({"/": PAGE}) as site:
        command = [PYTHON, "-P", ROOT / "fixtures" / "browser_use_agent.py", site.url, installed_browser(), mode]
        done = subprocess.run(command, cwd=unstuck.folder, env=environment, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout.splitlines()[-1])
    assert report["alerts"] == 1 and report["calls"] < 12 and report["stopped"] is (mode == "ignores")
    assert (report["said"] == "I took the advice") is (mode == "heeds")
    assert json.loads(unstuck("analyze", "history.json", "--json").stdout)["alerts"][0]["step"] <= 9
