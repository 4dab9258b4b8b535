"""How often a first diagnosis names the right family, against the confidence that its alert states."""

from __future__ import annotations

import argparse
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from benchmarks.recovery import play_all
from fixtures.__main__ import tally
from fixtures.apps.__main__ import APPS, resolve_command
from fixtures.apps.jobs import jobs_of
from fixtures.apps.trials import staged
from fixtures.judge import Verdict
from fixtures.scenario import load_scenarios, read_scenarios

FIXTURES = Path(__file__).parents[1] / "fixtures"
UNSEEN = {"unseen": FIXTURES / "unseen_faults.yaml", "unseen-2": FIXTURES / "unseen_faults_2.yaml"}
STATED = re.compile(r"^ +diagnosis .*\(([a-z ]+), (\d+)% sure\)$", re.MULTILINE)
FAMILY_OF_FAULT = {
    "consent-wall": "element_state",
    "bad-gateway": "page_state",
    "lapsed-session": "page_state",
    "lost-reply": "page_state",
}


@dataclass(frozen=True)
class Judged:
    name: str
    truth: str
    family: str
    confidence: float

    @property
    def is_right(self) -> bool:
        return self.family == self.truth


def first_alert(name: str, truth: str, stderr: str) -> list[Judged]:
    """The result's incident is corrected once a remedy has worked, so the alert is read as it was first printed."""
    found = STATED.search(stderr)
    return [Judged(name, truth, found[1].replace(" ", "_"), int(found[2]) / 100)] if found else []


def of_scenarios(verdicts: Iterable[Verdict]) -> Iterator[Judged]:
    for verdict in verdicts:
        for run in verdict.runs:
            if len(run.faults) == 1:
                yield from first_alert(verdict.name, run.faults[0], run.stderr)


def of_apps(names: Sequence[str]) -> Iterator[Judged]:
    command = resolve_command("unstuck")
    for app in (APPS[name] for name in names):
        with staged(app) as stage:
            for job, fault in [(each, fault) for each in jobs_of(app) for fault in each.faults]:
                trial = stage.try_job(command, job, fault)
                print(f"{trial.verdict[0]:6} {job.name} [{fault.kind}]", flush=True)
                yield from first_alert(job.name, FAMILY_OF_FAULT[fault.kind], trial.stderr)


def report(judged: Sequence[Judged]) -> None:
    """The expected calibration error is over five bands of equal width."""
    bands, error = defaultdict(list), 0.0
    for each in judged:
        bands[min(4, int(each.confidence * 5))].append(each)
        if not each.is_right:
            print(f"  {each.name}: {each.truth}, taken for {each.family} at {each.confidence:.0%}")
    for _, band in sorted(bands.items()):
        stated, right = fmean(each.confidence for each in band), fmean(each.is_right for each in band)
        error += abs(stated - right) * len(band) / len(judged)
        print(f"stated {stated:.0%}: right in {right:.0%} of {len(band)}")
    print(f"{sum(each.is_right for each in judged)} of {len(judged)} right, expected calibration error {error:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.calibration", description=__doc__)
    parser.add_argument("faults", choices=["written", *UNSEEN, "apps"])
    parser.add_argument("--apps", nargs="+", choices=APPS, default=["gitea", "roundup", "wagtail"])
    parser.add_argument("--jobs", type=int, default=3, metavar="N")
    options = parser.parse_args()
    if options.faults == "apps":
        report(list(of_apps(options.apps)))
    elif options.faults in UNSEEN:
        report(list(of_scenarios(play_all(read_scenarios(UNSEEN[options.faults]), options.jobs))))
    else:
        labelled = [each for each in load_scenarios().values() if any(len(run.faults) == 1 for run in each.runs)]
        report(list(of_scenarios(verdicts := play_all(labelled, options.jobs))))
        for verdict in (each for each in verdicts if each.verdict != "ok"):
            print(f"{verdict.verdict} {verdict.name}: {verdict.reason[:200]}")
        print(tally(verdicts, with_diagnoses=False))


if __name__ == "__main__":
    main()
