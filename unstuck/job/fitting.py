"""Fits the learned detectors to jobs' baselines, in a process that no run waits for."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from importlib.util import find_spec

from unstuck.metacog.baseline.nights import Night
from unstuck.metacog.baseline.statistics import MIN_NIGHTS
from unstuck.recovery.storage.baselines import StoredBaseline
from unstuck.recovery.storage.store import Store, open_to_read


def start_fitting(store: Store, db: str, every: Mapping[str, int]) -> None:
    """`every` says, for each job, after how many passed runs its model is due."""
    if db == ":memory:" or not all(map(find_spec, ("torch", "sklearn"))):
        return
    if not (due := [job for job, runs in every.items() if runs and StoredBaseline(store, job).claim_fitting(runs)]):
        return
    # The address may hold a password, so it stays off the command line. With -P, no file of the job's is imported.
    command, nowhere = [sys.executable, "-P", "-m", __name__, *due], subprocess.DEVNULL
    env = {**os.environ, "UNSTUCK_DB": db}
    subprocess.Popen(command, env=env, stdin=nowhere, stdout=nowhere, stderr=nowhere, start_new_session=True)


def fit_jobs(db: str, jobs: Sequence[str]) -> list[str]:
    """Returns the jobs that had enough runs. The database is not held open while a model is fitted."""
    from unstuck.metacog.baseline.fitting import fit

    fitted = []
    for job in jobs:
        with contextlib.closing(open_to_read(db)) as store:
            nights = [Night.from_json(each) for each in StoredBaseline(store, job).nights()]
        if len(nights) >= MIN_NIGHTS:
            model = fit(nights).to_bytes()
            with contextlib.closing(open_to_read(db)) as store:
                StoredBaseline(store, job).keep_model(model)
            fitted.append(job)
    return fitted


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(19)
    fit_jobs(os.environ["UNSTUCK_DB"], sys.argv[1:])
