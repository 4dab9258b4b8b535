"""Recovery on generated runs: the whole, each part switched off, and cold against warm memory."""

from __future__ import annotations

import argparse
import re
import shlex
import subprocess
import sys
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from statistics import median

from fixtures.__main__ import seed_range, tally
from fixtures.gauntlet import generate
from fixtures.inprocess import Product
from fixtures.judge import Outcome, Verdict, load_scenarios
from fixtures.scenario import Scenario

PARTS = ("planner", "beliefs", "abduction", "cases", "vision", "foraging")


def play_all(scenarios: Iterable[Scenario], jobs: int, without: Sequence[str] = ()) -> list[Verdict]:
    queue = iter(list(scenarios))

    def work(_: int) -> list[Verdict]:
        with closing(Product()) as product:
            return [product.play(scenario, without) for scenario in queue]

    with ThreadPoolExecutor(jobs) as threads:
        return [verdict for batch in threads.map(work, range(jobs)) for verdict in batch]


def seconds_to_recover(outcomes: Iterable[Outcome]) -> list[float]:
    """The total time of each recovered step, including the wait before its alert and any wait the site required."""
    return [
        step["seconds"] for each in outcomes for step in each.result.get("steps", []) if step["status"] == "recovered"
    ]


def seconds_without_waits(outcomes: Iterable[Outcome]) -> list[float]:
    """Like `seconds_to_recover`, leaving out steps that waited for a slow site or a 429 or 503."""
    seconds = []
    for result in (each.result for each in outcomes):
        waited = {
            each["step"]
            for each in result["incidents"]
            if re.search(r"\b(429|503)\b", each["seen"]) or any("wait" in trial["strategy"] for trial in each["tried"])
        }
        steps = (each for each in result["steps"] if each["status"] == "recovered" and each["step"] not in waited)
        seconds += [each["seconds"] for each in steps]
    return seconds


def report_whole(seeds: range, jobs: int) -> None:
    verdicts = play_all(map(generate, seeds), jobs)
    print(f"seeds {seeds.start} to {seeds.stop - 1}: {tally(verdicts, with_diagnoses=True)}")
    for verdict in verdicts:
        if verdict.verdict != "ok":
            print(f"  {verdict.verdict} {verdict.name}: {verdict.reason[:200]}")
    outcomes = [outcome for verdict in verdicts for outcome in verdict.runs]
    print(f"median time to recover: {median(seconds_to_recover(outcomes)):.2f} s")
    stops = [
        step["seconds"] for each in outcomes for step in each.result.get("steps", []) if step["status"] == "failed"
    ]
    print(f"a hopeless step gives up in: median {median(stops):.1f} s, longest {max(stops):.1f} s")


def report_memory(seeds: range, jobs: int) -> None:
    chosen = [each for each in map(generate, seeds) if each.kind == "recover"]
    twice = [replace(each, runs=[*each.runs, each.runs[-1]]) for each in chosen]
    lengths = {each.name: len(each.runs) for each in twice}
    verdicts = [each for each in play_all(twice, jobs) if len(each.runs) == lengths[each.name]]
    print(
        f"{len(verdicts)} of {len(twice)} met their faults twice; {sum(each.verdict == 'ok' for each in verdicts)} ok"
    )
    for name, index in (("cold", -2), ("warm", -1)):
        outcomes = [verdict.runs[index] for verdict in verdicts]
        incidents = [incident for each in outcomes for incident in each.result["incidents"]]
        tried, reused = sum(len(each["tried"]) for each in incidents), sum(bool(each["case"]) for each in incidents)
        whole, own = median(seconds_to_recover(outcomes)), median(seconds_without_waits(outcomes))
        print(f"{name}: {len(incidents)} incidents, {tried} remedies tried, {reused} from a case")
        print(f"  median {whole:.2f} s, and {own:.2f} s where the site demanded no wait")


def report_parts(seeds: range, jobs: int) -> None:
    # Generated runs have no canvas controls or operator lessons, so add the written scenarios that do.
    extra = [each for name, each in load_scenarios().items() if any(word in name for word in ("painted", "lesson"))]
    scenarios = [each for each in [*map(generate, seeds), *extra] if each.kind == "recover"]
    for without in ((), *((part,) for part in PARTS)):
        grades = [verdict.verdict for verdict in play_all(scenarios, jobs, without)]
        counts = f"recovered {grades.count('ok')}/{len(grades)}, harm {grades.count('harm')}"
        print(f"without {''.join(without) or 'nothing':10} {counts}")


def report_outside(command: str, jobs: int) -> None:
    def last_line(part: str) -> str:
        done = subprocess.run(
            [*shlex.split(command), f"--args=--without {part}"], capture_output=True, text=True, check=False
        )
        return f"without {part:10} {done.stdout.splitlines()[-1]}"

    with ThreadPoolExecutor(jobs) as threads:
        print(*threads.map(last_line, PARTS), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.recovery", description=__doc__)
    parser.add_argument("report", choices=["whole", "memory", "parts", "outside"])
    parser.add_argument("--seeds", type=seed_range, default=range(1000, 1300), metavar="A:B")
    parser.add_argument("--jobs", type=int, default=3, metavar="N")
    parser.add_argument(
        "--suite", metavar="COMMAND", help="for `outside`: a suite that takes --args and ends with a tally"
    )
    options = parser.parse_args()
    if options.report == "outside":
        report_outside(options.suite or sys.exit("`outside` needs --suite"), options.jobs)
    else:
        {"whole": report_whole, "memory": report_memory, "parts": report_parts}[options.report](
            options.seeds, options.jobs
        )


if __name__ == "__main__":
    main()
