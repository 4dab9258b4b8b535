"""`unstuck demo`: the same task twice, first with no memory and then with it."""

from __future__ import annotations

import asyncio
import secrets
import shutil
import sys
import tempfile
from pathlib import Path

from unstuck.agent.browser.launcher import Launcher
from unstuck.core.incident import Result
from unstuck.demo.site import FAULTS, DemoSite
from unstuck.job.preparation import prepare
from unstuck.job.runner import run_task
from unstuck.options import Options
from unstuck.terminal import Terminal

TASK = Path(__file__).with_name("task.yaml")
_EXPECTED_WRITES = ["ORD-1041 Shipped", "ORD-1042 Shipped"]
_TITLES = ("First run, with no memory", "Second run, with the same faults and what the first one learned")


def show(*, headed: bool) -> int:
    print("The task ships two orders in a local site where:", *(f"  - {each}" for each in FAULTS.values()), sep="\n")
    site = DemoSite(secrets.token_urlsafe(12))
    try:
        with tempfile.TemporaryDirectory(prefix="unstuck-demo-") as folder:
            runs = asyncio.run(_run_twice(site, Path(folder), headed))
    except KeyboardInterrupt:
        return 130
    finally:
        site.shutdown()
        site.server_close()
    print(f"\n{'':8}{'alerts':>7}{'from cases':>12}{'recovering':>12}   what reached the server")
    for name, (result, writes) in zip(("first", "second"), runs, strict=True):
        reused = sum(incident.case is not None for incident in result.incidents)
        lost = sum(step["seconds"] for step in result.steps if step["status"] == "recovered")
        print(f"{name:8}{len(result.incidents):>7}{reused:>12}{lost:>10.1f} s   {', '.join(writes)}")
    # `make demo` runs it from an environment that is not on the PATH.
    program = "unstuck" if shutil.which("unstuck") or not sys.argv[0].endswith("unstuck") else sys.argv[0]
    print(f"\nThe task is {TASK}\nRun your own with: {program} run task.yaml")
    return int(not all(result.passed and writes == _EXPECTED_WRITES for result, writes in runs))


async def _run_twice(site: DemoSite, folder: Path, headed: bool) -> list[tuple[Result, list[str]]]:
    names = {"base": site.url, "DEMO_PASSWORD": site.password}
    options = Options(names, folder / "cases.db", headed=headed, listeners=[Terminal(sys.stdout)], home=folder)
    # A run leaves a note beside its task, which does not belong in the package.
    task = shutil.copy(TASK, folder)
    launcher, runs = Launcher(headed=headed), []
    try:
        for title in _TITLES:
            print(f"\n== {title}", flush=True)
            site.reset()
            runs.append((await run_task(prepare(task, options), launcher), site.writes))
    finally:
        await launcher.close()
    return runs
