"""`unstuck analyze`, `unstuck train` and `unstuck mcp`."""

from __future__ import annotations

import json
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from unstuck.cli.flags import Database, ModelFile, Shadow
from unstuck.core.errors import SetupError, TaskError

_MIN_RUNS = 3


def _warn(words: str) -> None:
    from unstuck.terminal import printable

    print(printable(words), file=sys.stderr)


def require_extra(extra: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise SetupError(f"this command needs the {extra} extra", f"Install it: pip install 'unstuck[{extra}]'")


def analyze(
    files: Annotated[
        list[Path], typer.Argument(metavar="RUNS...", help="JSON Lines, run folders, or browser-use history.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print one object per run.")] = False,
    model: ModelFile = None,
    without: Annotated[list[str] | None, typer.Option(metavar="lstm", help="Leave the autoencoder out.")] = None,
    shadow: Shadow = None,
    journal: Annotated[Path | None, typer.Option(metavar="FILE", help="Append every anomaly to this file.")] = None,
) -> None:
    """Find where recorded runs of any agent were stuck."""
    from unstuck.integrations.monitor import Monitor
    from unstuck.integrations.traces import read_runs
    from unstuck.metacog.sentinel.learned import Learned
    from unstuck.terminal import printable

    loaded, runs, stuck = Learned(model).own_model, 0, 0
    if not as_json:
        print(f"{'run':24} {'steps':>5} {'alert':>5}  {'diagnosis':14} why")
    for run in (run for file in files for run in read_runs(file, _warn)):
        monitor = Monitor(run.goal, model=loaded, without=without or (), shadow=shadow or (), journal=journal)
        alerts = [alert for step in run.steps if (alert := monitor.observe(**step))]
        runs, stuck = runs + 1, stuck + bool(alerts)
        if as_json:
            print(json.dumps({"id": run.id, "alerts": [alert.to_dict() for alert in alerts]}))
            continue
        for line in [f"{each.step:>5}  {each.diagnosis:14} {each.evidence[0]}" for each in alerts] or [f"{'-':>5}"]:
            print(printable(f"{run.id!s:24} {len(run.steps):>5} {line}"))
    if not as_json:
        print(f"{stuck} of {runs} runs had an alert.")


def train(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[RUNS]...", help="By default, this folder's own runs.")
    ] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")] = Path("sentinel.npz"),
    false_alarms: Annotated[
        float, typer.Option(min=0, max=0.5, help="The share of good runs that a detector may flag.")
    ] = 0.05,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)] = 0,
) -> None:
    """Fit the learned detectors to successful runs. Those known to have failed are left out."""
    from rich.console import Console
    from rich.progress import Progress

    from unstuck.integrations.monitor import Monitor, effects_of
    from unstuck.integrations.traces import read_runs
    from unstuck.options import home

    require_extra("train", "torch", "sklearn")
    if output.suffix != ".npz":
        raise TaskError(
            "a model file's name ends in .npz", "Give -o such a name, so that nothing else is overwritten.", output
        )
    sources = files or [each for each in [home()] if each.is_dir()]
    good = [run for file in sources for run in read_runs(file, _warn) if run.success is not False and run.steps]
    if len(good) < _MIN_RUNS:
        raise TaskError(
            f"training needs {_MIN_RUNS} successful runs, and found {len(good)}",
            "Run more tasks first, or name files of runs.",
        )
    from unstuck.metacog.sentinel import training

    with Progress(console=Console(stderr=True)) as progress:
        bar = progress.add_task("Training", total=training.EPOCHS)
        trained = training.train(
            [effects_of(run.goal, run.steps) for run in good], false_alarms, seed, lambda: progress.advance(bar)
        )
    trained.model.save(output)
    monitors = ((Monitor(run.goal, model=trained.model), run) for run in good)
    alerted = sum(any(monitor.observe(**step) for step in run.steps) for monitor, run in monitors)
    which = "that training did not see" if trained.held_out else "that it was trained on, which is optimistic"
    print(f"Trained on {trained.windows} windows of {len(good)} runs.")
    print(f"Thresholds come from {trained.judged_on} runs {which}.")
    print(f"With it, {alerted} of the {len(good)} runs raise an alert. Use it with --model {output}")


def mcp(db: Database = "cases.db") -> None:
    """Serve the monitor, and running tasks, to an MCP client over standard input and output."""
    require_extra("mcp", "mcp")
    from unstuck.integrations.mcp_server import serve

    serve(db)
