"""Times the ways of preventing Chromium's hidden resend, on sites with a slow handshake and on loopback."""

from __future__ import annotations

import argparse
import json
import re
import sys
from functools import partial
from statistics import median

from benchmarks.speed import BROWSER, compare
from benchmarks.timing import Timing, timed
from benchmarks.workloads import WORKLOADS, Action, Workload
from fixtures.dropping import PROTOCOLS, DroppingSite
from fixtures.processes import UNSTUCK

PARTS = (*PROTOCOLS, "form", "django")
_HANDSHAKE, _ROUNDS = 0.09, 30
_PAGE = b"""<!doctype html><title>Shop</title><link rel=icon href=data:,><link rel=stylesheet href=/style>
<a href=/next>Next</a><p id=note></p>
<button onclick="fetch('/order', {method: 'POST'}).then(r => r.text()).then(t => note.textContent = t)">Order</button>
"""
_FRESH = "version = 1\nfresh_connections = true"
# The command with nothing to prevent a resend, which no setting gives.
_UNPROTECTED = """from unstuck.agent.browser import launcher
launcher.open_relayed = lambda create, context_of: create()
"""
_REPORTS_CPU = """import atexit, threading, time
@atexit.register
def report():
    relay = next(each for each in threading.enumerate() if each.name == "unstuck-relay")
    print("relay CPU", time.clock_gettime(time.pthread_getcpuclockid(relay.ident)))
"""


def run(work: Workload, *flags: str, prelude: str = "") -> Timing:
    command = [sys.executable, "-c", f"{prelude}from unstuck.cli import main; main()", "run", "task.json", *flags]
    task = work.as_task() | {"browser": {"ignore_https_errors": True}}
    return timed(command, {"task.json": json.dumps(task), "fresh.toml": _FRESH})


def with_slow_handshake(protocol: str, times: int) -> None:
    with DroppingSite(protocol, "", _PAGE) as site:

        def take_writes() -> int:
            count, site.received[:] = len(site.requests_for("/order")), []
            return count

        site.handshake = _HANDSHAKE
        actions = [Action("button", "Order", "Ordered"), Action("link", "Next")] * _ROUNDS
        work = Workload(site.url, actions, _ROUNDS, take_writes)
        files = {"script.py": work.as_script().replace("new_page()", "new_page(ignore_https_errors=True)")}
        contenders = {
            "Playwright": partial(timed, [sys.executable, "script.py", BROWSER], files),
            "run": partial(run, work),
            "run, fresh": partial(run, work, "--policy", "fresh.toml"),
            "exec": partial(timed, [*UNSTUCK, "exec", "script.py", BROWSER], files),
        }
        compare(protocol, contenders, times, work)


def on_loopback(name: str, times: int) -> None:
    cpu: list[float] = []

    def relayed(work: Workload) -> Timing:
        timing = run(work, prelude=_REPORTS_CPU)
        cpu.append(float(re.findall(r"relay CPU (\S+)", timing.output)[0]))
        return timing

    with WORKLOADS[name]() as work:
        contenders = {
            "run, unprotected": partial(run, work, prelude=_UNPROTECTED),
            "run": partial(relayed, work),
            "run, fresh": partial(run, work, "--policy", "fresh.toml"),
        }
        compare(name, contenders, times, work)
    print(f"{name:12} the relay's thread used {median(cpu):.3f} s of CPU")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.connections", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"by default all of: {', '.join(PARTS)}")
    parser.add_argument("--pairs", type=int, default=5, help="how many times to run each, in turn")
    given = parser.parse_args()
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"{unknown.pop()} is none of: {', '.join(PARTS)}")
    for part in given.parts or PARTS:
        (with_slow_handshake if part in PROTOCOLS else on_loopback)(part, given.pairs)


if __name__ == "__main__":
    main()
