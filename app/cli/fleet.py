"""`unstuck worker` and `unstuck submit`."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from unstuck.cli import flags
from unstuck.core.errors import AlreadyRunning, SetupError

Temporal = Annotated[str, typer.Option(metavar="HOST:PORT", envvar="TEMPORAL_ADDRESS", help="The Temporal server.")]
Queue = Annotated[str, typer.Option(metavar="NAME", help="Temporal's task queue.")]
_WEEK = 7 * 86400


def need_extra() -> None:
    if not (find_spec("temporalio") and find_spec("prometheus_client")):
        raise SetupError("the fleet extra is not installed", "Run: pip install 'unstuck[fleet]'")


def worker(
    temporal: Temporal,
    db: Annotated[str, typer.Option(metavar="URL", envvar="UNSTUCK_DB", help="The case base that all workers share.")],
    workers: Annotated[int, typer.Option(min=1, metavar="N", help="How many jobs to run at once.")] = 2,
    queue: Queue = "unstuck",
    rate: Annotated[float, typer.Option(min=0, metavar="N", help="About this many jobs a minute, over the queue.")] = 0,
    metrics: Annotated[str | None, typer.Option(metavar="[HOST:]PORT", help="Serve Prometheus metrics.")] = None,
    policy: flags.PolicyFile = None,
) -> None:
    """Take jobs from Temporal until stopped. Secrets come from this process's environment."""
    import asyncio

    need_extra()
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
    as_json: Annotated[bool, typer.Option("--json", help="Print one object a job on standard output.")] = False,
    rows: flags.Rows = None,
    file: Annotated[list[Path] | None, typer.Option(metavar="PATH", help="One more file to send with it.")] = None,
    cron: Annotated[str | None, typer.Option(metavar="'0 2 * * *'", help="Make a schedule, in UTC.")] = None,
    hold: Annotated[float, typer.Option(min=0, metavar="SECONDS", help="How long it may wait for a person.")] = _WEEK,
    queue: Queue = "unstuck",
    fresh: flags.Fresh = False,
    strict: flags.Strict = False,
) -> None:
    """Give a task to the fleet. With --wait, exits as `run` does."""
    import asyncio
    import json
    from dataclasses import replace

    need_extra()
    from unstuck.batch.jobs import each_row, read_rows
    from unstuck.core.incident import EXIT_CODES, worst_exit_code
    from unstuck.fleet import bundle, client
    from unstuck.recordings import load_whole

    if cron and (wait or fresh):
        raise SetupError("a schedule takes neither --wait nor --fresh", "Leave that out.", "--cron")
    loaded, given = load_whole(task), flags.variables(var)
    orders = [
        client.order_for(loaded, task, each, file or [])
        for each in (each_row(read_rows(rows), given) if rows else [given])
    ]

    async def send() -> int:
        server, jobs, code = await client.connect(temporal), [], 0
        for order, root in orders:
            order = replace(order, fresh=fresh, strict=strict, hold=hold)
            try:
                job = await (
                    client.schedule(server, order, queue, cron) if cron else client.submit(server, order, queue)
                )
            except AlreadyRunning as error:
                flags.report(error)
                code = 2
                continue
            jobs.append((job, root))
            if not wait:
                print(json.dumps({"job": job}) if as_json else job, flush=True)
        for job, root in jobs if wait else ():
            outcome = await client.outcome_of(server, job)
            result = outcome.result | {"job": job}
            bundle.place(bundle.unpack(outcome.files), root)
            told = [f"{result['status'].replace('_', ' a ')}: {job}  {result['reason'] or ''}".rstrip()]
            told += [f"  left on the worker: {each}" for each in result.get("left_on_worker", ())]
            told += [f"  It waits for: unstuck answer --temporal {temporal} {job} ANSWER"] * bool(outcome.question)
            flags.tell(told)
            if as_json:
                print(json.dumps(result), flush=True)
            code = worst_exit_code(code, 2 if outcome.bad_input else EXIT_CODES[result["status"]])
        return code

    raise typer.Exit(asyncio.run(send()))
