"""`unstuck baselines`: what is normal for each job."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from unstuck.cli.flags import Database
from unstuck.cli.sentinel import require_extra
from unstuck.core.errors import TaskError

if TYPE_CHECKING:
    from unstuck.recovery.storage.baselines import StoredBaseline

app = typer.Typer(help="List, show, forget and fit what is normal for each job.", no_args_is_help=True)
Job = Annotated[str, typer.Argument(metavar="ID", help="The id that `list` shows, or the task's name.")]
_SHOWN = ("seconds", "requests", "writes", "rows")


def _listed(db: str) -> list[dict[str, Any]]:
    from unstuck.recovery.storage.baselines import list_baselines
    from unstuck.recovery.storage.store import open_to_read

    with contextlib.closing(open_to_read(db)) as store:
        return list_baselines(store)


def _id_of(name: str, db: str) -> str:
    found = [str(each["job"]) for each in _listed(db) if name in (each["job"], each["task"])]
    if len(found) != 1:
        cause = f"{len(found)} baselines have the name `{name}`" if found else f"there is no baseline `{name}`"
        raise TaskError(cause, "`unstuck baselines list` shows the ids.")
    return found[0]


@contextlib.contextmanager
def _opened(name: str, db: str) -> Iterator[StoredBaseline]:
    from unstuck.recovery.storage.baselines import StoredBaseline
    from unstuck.recovery.storage.store import open_to_read

    job = _id_of(name, db)
    with contextlib.closing(open_to_read(db)) as store:
        yield StoredBaseline(store, job)


@app.command("list")
def list_jobs(db: Database = "cases.db") -> None:
    """List the jobs that have a baseline."""
    from unstuck.terminal import print_table, printable

    if not (jobs := _listed(db)):
        print(f"No baselines yet in {printable(db)}.")
        return
    rows = ((job["job"], job["task"], job["site"], job["runs"], "yes" if job["has_model"] else "no") for job in jobs)
    print_table(("id", "task", "site", "passed runs", "fitted"), rows)


@app.command()
def show(job: Job, db: Database = "cases.db") -> None:
    """Show what is usual for each step of a job."""
    from unstuck.metacog.baseline.nights import Night
    from unstuck.metacog.baseline.statistics import usual_range
    from unstuck.terminal import print_table

    with _opened(job, db) as stored:
        nights = [Night.from_json(each) for each in stored.nights()]
    rows = []
    for key, latest in nights[-1].steps.items():
        traces = [night.steps[key] for night in nights if key in night.steps]
        values = {name: [each.amounts[name] for each in traces if name in each.amounts] for name in _SHOWN}
        sent = sorted({write for each in traces for write in each.marks.get("write", ())})
        ranges = (usual_range(name, each) if each else "" for name, each in values.items())
        rows.append((latest.number, key, len(traces), *ranges, ", ".join(sent)))
    print_table(("step", "action", "runs", *_SHOWN, "has sent"), rows)


@app.command()
def forget(job: Job, db: Database = "cases.db") -> None:
    """Forget a job's earlier runs, so that it learns anew what is normal."""
    with _opened(job, db) as stored:
        stored.forget()
    print("Forgot 1 baseline.")


@app.command()
def fit(db: Database = "cases.db") -> None:
    """Fit the learned detectors to each job's runs now, and not in the background."""
    require_extra("train", "torch", "sklearn")
    from unstuck.job.fitting import fit_jobs

    jobs = [each["job"] for each in _listed(db)]
    print(f"Fitted {len(fit_jobs(db, jobs))} of {len(jobs)}. A job needs five passed runs.")
