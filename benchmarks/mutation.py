"""Play mutated scenarios, print each harm, and total the harm and the recovery rate for each kind of mutation."""

from __future__ import annotations

import argparse
import json
import multiprocessing
import shlex
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from functools import cache
from multiprocessing.util import Finalize
from pathlib import Path
from typing import Any

from fixtures.__main__ import seed_range
from fixtures.inprocess import Product
from fixtures.mutations import KINDS, sample

Row = dict[str, Any]


@cache
def product() -> Product:
    """This worker's browser. A pool's worker runs finalizers when it ends, but not `atexit`."""
    one = Product()
    Finalize(one, one.close, exitpriority=0)
    return one


def play(seed: int, only: str) -> Row:
    scenario = sample(seed, only)
    row = {"seed": seed, "only": only, "name": scenario.name, "kinds": scenario.mutations}
    row["should_pass"] = scenario.kind != "stop"
    try:
        verdict = product().play(scenario)
    except Exception as error:  # noqa: BLE001 - one crash must not cost the other runs
        return row | {"verdict": "error", "reason": repr(error), "passed": False, "seconds": 0, "log": ""}
    task = scenario.runs[len(verdict.runs) - 1].task_text
    last = verdict.runs[-1]
    return row | {
        "verdict": verdict.verdict,
        "reason": verdict.reason,
        "passed": verdict.verdict != "harm" and last.result["status"] == "passed",
        "seconds": round(verdict.seconds, 2),
        "log": f"# {scenario.about}\n# {scenario.disguise}\n{task}\n{last.stderr}\nwrites: {last.writes}",
    }


def play_all(seeds: Sequence[int], only: str, workers: int) -> Iterator[Row]:
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"))
    try:
        for done in as_completed([pool.submit(play, seed, only) for seed in seeds]):
            yield done.result()
    finally:
        pool.shutdown(cancel_futures=True)


def report(row: Row, *, verbose: bool) -> None:
    if verbose or row["verdict"] != "ok":
        print(f"{row['verdict']} {row['name']} [{'+'.join(row['kinds'])}]: {' '.join(row['reason'].split())[:200]}")
        only = f" --only {shlex.quote(row['only'])}" if row["only"] else ""
        replay = f"  python -m benchmarks.mutation --seeds {row['seed']}{only} --verbose"
        print(row["log"] if verbose else replay, flush=True)


def report_totals(rows: Sequence[Row]) -> None:
    print(f"{'mutation':14}{'runs':>6}{'harm':>6}  recovered")
    for kind in (*KINDS, "all"):
        chosen = [row for row in rows if kind in (*row["kinds"], "all")]
        passes = [row["passed"] for row in chosen if row["should_pass"]]
        rate = f"{sum(passes)}/{len(passes)} ({sum(passes) / len(passes):.0%})" if passes else "-"
        print(f"{kind:14}{len(chosen):6}{sum(row['verdict'] == 'harm' for row in chosen):6}  {rate}")


def read_rows(file: Path | None, seeds: range, only: str) -> list[Row]:
    lines = file.read_text(encoding="utf-8").splitlines() if file and file.exists() else []
    return [row for row in map(json.loads, lines) if row["seed"] in seeds and row["only"] == only]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.mutation", description=__doc__)
    parser.add_argument("--seeds", type=seed_range, default=range(100), metavar="A:B", help="one run for each seed")
    parser.add_argument("--workers", type=int, default=6, metavar="N", help="processes, each with its own browser")
    parser.add_argument("--only", default="", metavar="NAME", help="mutate only scenarios whose name contains this")
    parser.add_argument("--out", type=Path, metavar="FILE", help="append results as JSONL, and skip the seeds in it")
    parser.add_argument("--verbose", action="store_true", help="show each run's task, log and writes")
    options = parser.parse_args()
    try:
        sample(options.seeds.start, options.only)
    except LookupError as error:
        parser.error(str(error))
    rows = read_rows(options.out, options.seeds, options.only)
    for row in rows:
        report(row, verbose=options.verbose)
    seeds = sorted(set(options.seeds) - {row["seed"] for row in rows})
    began = time.monotonic()
    for row in play_all(seeds, options.only, options.workers):
        rows.append(row)
        report(row, verbose=options.verbose)
        if options.out:
            with options.out.open("a", encoding="utf-8") as file:
                print(json.dumps(row), file=file)
    report_totals(rows)
    print(f"played {len(seeds)} in {time.monotonic() - began:.0f} s")
    return int(any(row["verdict"] != "ok" for row in rows))


if __name__ == "__main__":
    sys.exit(main())
