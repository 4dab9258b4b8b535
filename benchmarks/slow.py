"""Plays the healthy scenarios on an overloaded machine and a slow network, where they must still raise no alert."""

from __future__ import annotations

import argparse
import contextlib
import os
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from fixtures.inprocess import Product
from fixtures.judge import Verdict
from fixtures.scenario import Scenario, load_scenarios


def play(scenarios: list[Scenario]) -> list[Verdict]:
    with contextlib.closing(Product()) as product:
        return [product.play(each) for each in scenarios]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.slow", description=__doc__)
    parser.add_argument("names", nargs="*", default=[""], metavar="WORD", help="only scenarios with such a name")
    parser.add_argument("--load", type=int, default=4, help="busy processes for each core")
    parser.add_argument("--latency", type=float, default=0.3, help="seconds before each reply")
    parser.add_argument("--jobs", type=int, default=3, help="scenarios at once")
    given = parser.parse_args()
    healthy = (each for each in load_scenarios().values() if each.kind == "healthy")
    chosen = [replace(each, latency=given.latency) for each in healthy if any(map(each.name.__contains__, given.names))]
    with contextlib.ExitStack() as stack:
        for _ in range(given.load * (os.cpu_count() or 1)):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill)
        shares = (chosen[start :: given.jobs] for start in range(given.jobs))
        verdicts = [
            each for share in stack.enter_context(ThreadPoolExecutor(given.jobs)).map(play, shares) for each in share
        ]
    for each in verdicts:
        if each.verdict != "ok":
            print(f"{each.verdict} {each.name}: {each.reason}\n{each.runs[-1].stderr}")
    print(dict(Counter(each.verdict for each in verdicts)))
    return int(any(each.verdict != "ok" for each in verdicts))


if __name__ == "__main__":
    sys.exit(main())
