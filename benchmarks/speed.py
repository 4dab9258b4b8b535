"""Times whole processes in the same browser: unstuck, a bare Playwright script, and similar tools."""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.timing import Timing, timed
from benchmarks.workloads import WORKLOADS, Workload
from fixtures import api_tour
from fixtures.browser_use_setting import PYTHON, QUIET
from fixtures.processes import UNSTUCK
from fixtures.site import Site
from unstuck.agent.browser.discovery import installed_browser

ROOT = Path(__file__).parents[1]
BROWSER = installed_browser() or ""
PARTS = (*WORKLOADS, "tour", "help", "browser-use")
Runners = Mapping[str, Callable[[], Timing]]


def script_runners(script: str, *args: object) -> Runners:
    return {
        name: partial(timed, [*program, "script.py", *args], {"script.py": script})
        for name, program in (("Playwright", [sys.executable]), ("unstuck exec", [*UNSTUCK, "exec"]))
    }


def runners(work: Workload) -> Runners:
    replay = ["node", ROOT / "fixtures/widgets/replay.mjs", "flow.json", BROWSER]
    flow = work.as_recording()
    return {
        **script_runners(work.as_script(), BROWSER),
        "unstuck run": partial(timed, [*UNSTUCK, "run", "task.json"], {"task.json": json.dumps(work.as_task())}),
        **({"@puppeteer/replay": partial(timed, replay, {"flow.json": json.dumps(flow)})} if flow else {}),
    }


def compare(title: str, contenders: Runners, times: int, work: Workload | None = None) -> None:
    """Print each contender's time relative to the first."""
    timings: dict[str, list[Timing]] = {name: [] for name in contenders}
    for _ in range(times):
        for name, run in contenders.items():
            timings[name].append(run())
            assert not work or work.take_writes() == work.expected_writes, f"{name} did not make each write once"
    first = median(each.seconds for each in next(iter(timings.values())))
    for name, runs in timings.items():
        seconds = [each.seconds for each in runs]
        spread = f"{median(seconds):.2f} s ({min(seconds):.2f} to {max(seconds):.2f})"
        peak = max(each.megabytes for each in runs)
        print(f"{title:12} {name:18} {spread}, {median(seconds) / first:.2f} times, {peak:.0f} MB", flush=True)


def measure(part: str, times: int, only: list[str]) -> None:
    if part == "help":
        compare(part, {"unstuck --help": partial(timed, [*UNSTUCK, "--help"])}, times * 3)
    elif part == "tour":
        with Site(api_tour.PAGES) as site:
            for form in ("sync", "async"):
                compare(f"tour, {form}", script_runners(api_tour.tour(form), site.url, 2, BROWSER), times)
    elif part == "browser-use":
        with WORKLOADS["form"]() as work:
            command = [PYTHON, "-P", ROOT / "benchmarks/browser_use_job.py", work.url, BROWSER, work.expected_writes]
            agent = partial(timed, command, env={**os.environ, **QUIET})
            compare("form", {"Playwright": runners(work)["Playwright"], part: agent}, 1, work)
    else:
        with WORKLOADS[part]() as work:
            chosen = {name: run for name, run in runners(work).items() if any(word in name for word in only)}
            compare(part, chosen, times, work)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"by default all of: {', '.join(PARTS)}")
    parser.add_argument("--pairs", type=int, default=5, help="how many times to run each, in turn")
    parser.add_argument("--only", nargs="+", default=[""], metavar="WORD", help="the contenders with such a name")
    given = parser.parse_args()
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"{unknown.pop()} is none of: {', '.join(PARTS)}")
    for part in given.parts or PARTS:
        measure(part, given.pairs, given.only)


if __name__ == "__main__":
    main()
