"""Runs nightly jobs in real apps, with and without silent faults, and scores each detector of the baseline."""

from __future__ import annotations

import argparse
import asyncio
import json
import random
import shutil
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from fixtures.apps.instance import replace_folder, serving
from fixtures.apps.nights import JOBS, NightlyJob
from fixtures.apps.nights.faults import NightRelay
from fixtures.apps.proxy import proxying
from fixtures.apps.trials import Stage, staged
from unstuck.agent.browser.launcher import Launcher
from unstuck.job.baselines import baseline_id
from unstuck.job.fitting import fit_jobs
from unstuck.job.preparation import prepare
from unstuck.job.runner import run_task
from unstuck.metacog.baseline.fitting import fit
from unstuck.metacog.baseline.nights import PHASH, Night
from unstuck.metacog.baseline.normal import Baseline, unusual
from unstuck.metacog.baseline.statistics import MIN_NIGHTS, deviations
from unstuck.metacog.consensus import is_vote
from unstuck.options import Options
from unstuck.recovery.storage.baselines import StoredBaseline
from unstuck.recovery.storage.store import Store

Row = dict[str, Any]
LEARNING, GOOD, OF_EACH_FAULT = 30, 15, 3
PARTS = ("statistics", "isolation_forest", "lstm", PHASH)


class Player:
    def __init__(self, job: NightlyJob, stage: Stage, folder: Path, seed: int) -> None:
        self._job, self._stage, self._folder, self._chance = job, stage, folder, random.Random(f"{job.name} {seed}")
        self._runner, self._launcher = asyncio.Runner(), Launcher()
        shutil.copy(job.task, folder / "task.yaml")
        (folder / "policy.toml").write_text("version = 1\nfit_every = 0\n")

    def close(self) -> None:
        self._runner.run(self._launcher.close())
        self._runner.close()

    def play(self) -> Iterator[Row]:
        """After the nights of learning, each run gets its own copy of what was learned."""
        learned = self._folder / "learned.db"
        for _ in range(LEARNING):
            yield (row := self._night(learned, "")) | {"learning": True}
        fit_jobs(str(learned), [row["baseline"]])
        for number, fault in enumerate([""] * GOOD + sorted(self._job.faults * OF_EACH_FAULT)):
            copy = shutil.copy(learned, self._folder / f"{number}.db")
            yield self._night(Path(copy), fault, is_subtle=number % 2 == 0) | {"learning": False}

    def _night(self, db: Path, fault: str, *, is_subtle: bool = False) -> Row:
        job, instance, chance = self._job, self._stage.instance, self._chance
        with closing(sqlite3.connect(instance.data / job.app.database)) as app_db, app_db:
            job.fill(app_db, chance, round(chance.gauss(*job.records) / (2 if fault == "half-the-rows" else 1)))
        latency = min(1.5, chance.lognormvariate(-3, 1.2))
        relay = NightRelay(instance.port, "", job=job, silent_fault=fault, latency=latency, is_subtle=is_subtle)
        names = {"base": instance.public_url, "PASSWORD": instance.password}
        options = Options(names, db, home=self._folder / "home", policy=self._folder / "policy.toml")
        prepared = prepare(self._folder / "task.yaml", options)
        with proxying(relay, self._stage.proxy_port):
            result = self._runner.run(run_task(prepared, self._launcher))
        if fault and fault != "half-the-rows" and not relay.fired:
            raise RuntimeError(f"{job.name} never met its fault {fault}")
        with closing(Store(db)) as store:
            night = StoredBaseline(store, baseline := baseline_id(prepared)).nights()[-1] if result.passed else None
        outcome = {"warnings": result.warnings, "alerts": len(result.incidents), "reason": result.reason}
        return {"job": job.name, "fault": fault, "night": night, "baseline": night and baseline, **outcome}


def play(job: NightlyJob, seed: int) -> Iterator[Row]:
    with staged(job.app) as stage, tempfile.TemporaryDirectory() as folder:
        replace_folder(stage.instance.data, stage.seeded_data)
        server = serving(job.app.launch(stage.instance), stage.instance)
        with server, closing(Player(job, stage, Path(folder), seed)) as player:
            yield from player.play()


def detectors(history: Sequence[Night]) -> Callable[[Night], dict[str, bool]]:
    """Whether each detector alone, and the product without it, finds a night odd."""
    model = fit(history)

    def judge(night: Night) -> dict[str, bool]:
        found, signals = deviations(night, history), model.judge(night)
        of = {PHASH: [each for each in found if each.measure == PHASH]}
        of["statistics"] = [each for each in found if each.measure != PHASH]
        alone = {name: any(each.score >= 1 for each in own) for name, own in of.items()}
        alone |= {signal.detector: is_vote(signal) for signal in signals}
        verdicts = {"all": bool(unusual(found, lambda: signals))}
        verdicts |= {f"only {part}": alone[part] for part in PARTS}
        verdicts["without statistics"] = any(alone[part] for part in PARTS[1:])
        for part in PARTS[1:]:
            rest = [signal for signal in signals if signal.detector != part]
            verdicts[f"without {part}"] = bool(unusual([each for each in found if each.measure != part], rest.copy))
        return verdicts

    return judge


def report(rows: Sequence[Row]) -> None:
    passed, caught, totals = [row for row in rows if row["night"]], Counter[tuple[str, str]](), Counter[str]()
    print(f"{len(rows) - len(passed)} of {len(rows)} runs did not pass, and are left out")
    for job in dict.fromkeys(row["job"] for row in passed):
        learning = [row for row in passed if row["job"] == job and row["learning"]]
        judge = detectors(history := [Night.from_json(row["night"]) for row in learning])
        for at in range(MIN_NIGHTS, len(history)):
            totals["learning"] += 1
            caught["learning", "all"] += bool(Baseline(history[:at]).warnings(history[at]))
        for row in (row for row in passed if row["job"] == job and not row["learning"]):
            verdicts = judge(Night.from_json(row["night"]))
            for kind in (row["fault"], "any fault") if row["fault"] else ("good",):
                totals[kind] += 1
                caught.update((kind, name) for name, is_odd in verdicts.items() if is_odd)
    for kind, total in sorted(totals.items()):
        print(f"{kind}: {caught[kind, 'all']} of {total} warned")
    for name in verdicts:
        faulty, good = (f"{caught[kind, name]}/{totals[kind]}" for kind in ("any fault", "good"))
        print(f"{name:26} faults caught {faulty:8} good nights warned {good}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.nights", description=__doc__)
    parser.add_argument("out", type=Path, metavar="FILE", help="append each run as JSONL, and skip the jobs in it")
    parser.add_argument("--jobs", nargs="*", choices=[job.name for job in JOBS], default=[job.name for job in JOBS])
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    options.out.touch()
    played = {json.loads(line)["job"] for line in options.out.read_text().splitlines()}
    for job in (job for job in JOBS if job.name in options.jobs and job.name not in played):
        for row in play(job, options.seed):
            print(job.name, row["fault"] or "good", row["reason"] or "", *row["warnings"], sep=" | ", flush=True)
            with options.out.open("a") as file:
                print(json.dumps(row), file=file)
    report([json.loads(line) for line in options.out.read_text().splitlines()])


if __name__ == "__main__":
    main()
