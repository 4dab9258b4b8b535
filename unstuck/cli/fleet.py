"""`unstuck worker` and `unstuck submit`."""

from __future__ import annotations

import json
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from unstuck.cli import flags
from unstuck.cli.output import print_lines
from unstuck.core.errors import SetupError

if TYPE_CHECKING:
    from unstuck.fleet.workflow import JobOutcome, Order

Temporal = Annotated[str, typer.Option(metavar="HOST:PORT", envvar="TEMPORAL_ADDRESS", help="The Temporal server.")]
Queue = Annotated[str, typer.Option(metavar="NAME", help="Temporal's task queue.")]
_WEEK = 7 * 86400


class _Submission(NamedTuple):
    order: Order
    # The folder that the job's files are relative to.
    root: Path
    label: str
    row: dict[str, str]


def require_fleet_extra() -> None:
    if not (find_spec("temporalio") and find_spec("prometheus_client")):
        raise SetupError("the fleet extra is not installed", "Run: pip install 'unstuck[fleet]'")


def worker(
    temporal: Temporal,
    db: Annotated[str, typer.Option(metavar="URL", envvar="UNSTUCK_DB", help="The case base that all workers share.")],
    workers: Annotated[int, typer.Option(min=1, metavar="N", help="How many jobs to run at once.")] = 2,
    queue: Queue = "unstuck",
    rate: Annotated[float, typer.Option(min=0, metavar="N", help="Start at most N jobs a minute on the queue.")] = 0,
    metrics: Annotated[str | None, typer.Option(metavar="[HOST:]PORT", help="Serve Prometheus metrics.")] = None,
    policy: flags.PolicyFile = None,
) -> None:
    """Take jobs from Temporal until stopped. Secrets come from this process's environment."""
    import asyncio

    require_fleet_extra()
    from unstuck.core.policy import load_policy
    from unstuck.fleet.worker import work
    from unstuck.options import Options

    load_policy(policy)
    asyncio.run(work(temporal, queue, Options(db=db, policy=policy), workers, rate, metrics))


def submit(
    task: Annotated[Path, typer.Argument(metavar="TASK")],
    temporal: Temporal,
    var: flags.Vars = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait until it ends or asks, and fetch its files.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one object per job on standard output.")] = False,
    rows: flags.Rows = None,
    sheet: flags.Sheet = None,
    encoding: flags.Encoding = None,
    key: flags.Key = None,
    results: flags.Results = None,
    file: Annotated[list[Path] | None, typer.Option(metavar="PATH", help="One more file to send with it.")] = None,
    cron: Annotated[str | None, typer.Option(metavar="'0 2 * * *'", help="Make a schedule.")] = None,
    cron_timezone: Annotated[
        str | None, typer.Option(metavar="Europe/Berlin", help="The schedule's time zone. The default is UTC.")
    ] = None,
    hold: Annotated[float, typer.Option(min=0, metavar="SECONDS", help="How long it may wait for a person.")] = _WEEK,
    queue: Queue = "unstuck",
    resume: Annotated[bool, typer.Option("--resume", help="Skip the jobs that were already submitted.")] = False,
    fresh: flags.Fresh = False,
    strict: flags.Strict = False,
) -> None:
    """Submit a task to the fleet. With --wait, the exit codes are those of `run`."""
    import asyncio
    from dataclasses import replace

    require_fleet_extra()
    from unstuck.batch.rows import read_rows, row_label
    from unstuck.fleet.client import order_for
    from unstuck.recordings import load_whole

    if cron and (wait or fresh or resume):
        raise SetupError("a schedule takes none of --wait, --fresh and --resume", "Leave that out.", "--cron")
    timing = _timing(cron, cron_timezone)
    if results and not wait:
        raise SetupError("the results are not known until the jobs end", "Add --wait.", "--results")
    flags.check_output_paths(results, inputs=[task, rows])
    loaded, given, table = load_whole(task), flags.variables(var), read_rows(rows, sheet, encoding, key)
    submissions = []
    for number, variables in enumerate(table.variables(given) if table else [given], 1):
        order, root, warnings = order_for(loaded, task, variables, file or [], table.key_of(number))
        row = table.cells[number - 1] if table else {}
        label = row_label(number, row) if row else order.name
        submissions.append(_Submission(replace(order, fresh=fresh, strict=strict, hold=hold), root, label, row))
    print_lines(f"warning: {each}" for each in warnings + table.cautions(loaded))
    raise typer.Exit(
        asyncio.run(_send(submissions, temporal, queue, timing, results, resume=resume, wait=wait, as_json=as_json))
    )


def _timing(cron: str | None, zone: str | None) -> tuple[str, str] | None:
    from zoneinfo import available_timezones

    if zone and not cron:
        raise SetupError("only a schedule has a time zone", "Add --cron.", "--cron-timezone")
    if zone and zone not in available_timezones():
        raise SetupError(f"there is no time zone `{zone}`", "Give a name such as Europe/Berlin.", "--cron-timezone")
    return (cron, zone or "") if cron else None


async def _send(
    submissions: list[_Submission],
    address: str,
    queue: str,
    cron: tuple[str, str] | None,
    results: Path | None,
    *,
    resume: bool,
    wait: bool,
    as_json: bool,
) -> int:
    from unstuck.core.incident import worst_exit_code
    from unstuck.fleet import client

    server = await client.connect(address)
    if len(submissions) > 1 and not (cron or resume or submissions[0].order.key):
        await client.check_idle(server, (each.order for each in submissions))
    for order, *_ in submissions:
        job = await (
            client.schedule(server, order, queue, *cron) if cron else client.submit(server, order, queue, resume=resume)
        )
        if not wait:
            print(json.dumps({"job": job}) if as_json else job, flush=True)
    if not await client.has_workers(server, queue):
        print_lines([f"No worker serves the queue `{queue}` yet. What was submitted waits there until one does."])
    codes, outcomes = [0], []
    for each in submissions if wait else ():
        outcomes.append(outcome := await client.outcome_of(server, client.id_of(each.order)))
        codes.append(_report_outcome(each, outcome, address, as_json=as_json))
    if results:
        _write_results(results, submissions, outcomes)
    return worst_exit_code(*codes)


def _write_results(file: Path, submissions: list[_Submission], outcomes: list[JobOutcome]) -> None:
    from unstuck.batch.progress import results_row
    from unstuck.core.incident import Result
    from unstuck.tasks.tables import write_output

    used = ("status", "reason", "run", "task", "outputs", "in_doubt", "warnings")
    results = (Result(**{name: each.result[name] for name in used if name in each.result}) for each in outcomes)
    write_output(file, [results_row(result, each.row) for each, result in zip(submissions, results, strict=True)])


def _report_outcome(submission: _Submission, outcome: JobOutcome, address: str, *, as_json: bool) -> int:
    """Save the job's output files, print its result, and return its exit code."""
    from unstuck.core.incident import EXIT_CODES, in_words
    from unstuck.fleet import bundle, client

    result = outcome.result | {"job": (job := client.id_of(submission.order))}
    bundle.place(bundle.unpack(outcome.files), submission.root)
    summary = f"{in_words(result['status'])}: {submission.label}, {job}  {result['reason'] or ''}".rstrip()
    lines = [*summary.split("\n"), *(f"  left on the worker: {each}" for each in result.get("left_on_worker", ()))]
    lines += [f"  warning: {each}" for each in result.get("warnings", ())]
    if outcome.question:
        lines += [f"  It waits for: unstuck answer --temporal {address} {job} ANSWER"]
        lines += [f"    {answer:28} {meaning}" for answer, meaning in outcome.question["choices"]]
    print_lines(lines)
    if as_json:
        print(json.dumps(result), flush=True)
    return 2 if outcome.bad_input else EXIT_CODES[result["status"]]
