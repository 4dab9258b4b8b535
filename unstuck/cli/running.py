"""`unstuck run` and `unstuck check`."""

from __future__ import annotations

import gc
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from unstuck.cli import flags
from unstuck.cli.authoring import shell_operator
from unstuck.cli.output import offer_heals, report
from unstuck.core.errors import TaskError, UnstuckError

if TYPE_CHECKING:
    from unstuck.batch.running import Batch
    from unstuck.heartbeat import Heartbeat
    from unstuck.options import Pauses

Tasks = Annotated[list[str], typer.Argument(metavar="TASK...", help="Task files, in YAML or JSON.")]


def run(
    tasks: Tasks,
    var: flags.Vars = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one result per task on standard output.")] = False,
    operator: Annotated[
        str | None, typer.Option(metavar="none|prompt|web", help="Whom to ask. At a terminal the default is prompt.")
    ] = None,
    db: flags.Database = "cases.db",
    workers: Annotated[int, typer.Option(min=1, metavar="N", help="How many jobs to run at once.")] = 1,
    rows: flags.Rows = None,
    sheet: flags.Sheet = None,
    encoding: flags.Encoding = None,
    key: flags.Key = None,
    results: flags.Results = None,
    per_site: Annotated[int, typer.Option(min=0, metavar="N", help="At most this many jobs at once on a site.")] = 0,
    rate: Annotated[
        float, typer.Option(min=0, metavar="N", help="Start at most this many jobs a minute on a site.")
    ] = 0,
    watch: flags.Watch = False,
    webhook: Annotated[
        str | None, typer.Option(metavar="URL", envvar="UNSTUCK_WEBHOOK", help="A chat, e-mail or webhook address.")
    ] = None,
    notify: Annotated[
        str, typer.Option(metavar="help,failure,warning", envvar="UNSTUCK_NOTIFY", help="What --webhook is told of.")
    ] = "help,warning",
    pause_at: Annotated[
        list[str] | None, typer.Option(metavar="STEP", help="Enter the shell before this step.")
    ] = None,
    pause_on_failure: Annotated[bool, typer.Option("--pause-on-failure", help="Enter the shell at a failure.")] = False,
    trace: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write Playwright's trace, in which secrets are not masked.")
    ] = None,
    hold: Annotated[float, typer.Option(metavar="SECONDS", help="How long to wait for a web answer.")] = 900,
    keep_login: Annotated[str | None, typer.Option(metavar="FILE", help="Keep the login between runs.")] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the results as JUnit XML.")] = None,
    headed: flags.Headed = False,
    resume: Annotated[bool, typer.Option("--resume", help="Continue from where the last run stopped.")] = False,
    fresh: flags.Fresh = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Hold every write, and list what would be sent.")] = False,
    strict: flags.Strict = False,
    without: flags.Without = None,
    policy: flags.PolicyFile = None,
    model: flags.ModelFile = None,
    shadow: flags.Shadow = None,
    locale: flags.Locale = None,
    timezone: flags.Timezone = None,
    user_agent: flags.UserAgent = None,
    header: flags.Headers = None,
    http_auth: flags.HttpAuth = None,
    proxy: flags.Proxy = None,
    proxy_auth: flags.ProxyAuth = None,
    proxy_bypass: flags.ProxyBypass = None,
    ca: flags.Authority = None,
    client_cert: flags.ClientCert = None,
    client_key: flags.ClientKey = None,
    client_passphrase: flags.ClientPassphrase = None,
    cdp: flags.Cdp = None,
    ignore_https_errors: flags.AnyCertificate = False,
) -> None:
    """Run tasks. Exits 0 passed, 1 failed, 2 bad input or set-up, 3 needs a human."""
    import asyncio

    from unstuck.api import with_page
    from unstuck.batch.jobs import Jobs
    from unstuck.batch.progress import ProgressReporter
    from unstuck.batch.rows import read_rows
    from unstuck.batch.running import Batch, BatchLimits
    from unstuck.heartbeat import Heartbeat
    from unstuck.options import Options
    from unstuck.prompt import operator_named
    from unstuck.scripts import early_driver

    asker = operator_named(operator or _default_operator())
    parts, pauses = flags.parts(without), None
    if pause_at or pause_on_failure:
        pauses = _pauses(tasks, pause_at or [], on_failure=pause_on_failure, is_batch=bool(rows) or workers > 1)
        asker = None if operator == "web" else shell_operator()
    # With --watch at a terminal, both the prompt and the live page take answers.
    web = operator == "web" or (watch and operator is None and asker is not None)
    extra: dict[str, Any] = {"web": web, "hold": hold, "webhook": webhook, "keep_login": keep_login}
    extra |= {"model": model, "shadow": frozenset(shadow or ()), "dry_run": dry_run}
    extra |= {"notify": flags.parts([notify]), "pauses": pauses, "trace": trace}
    extra["browser"] = flags.browser_settings(
        header,
        locale=locale,
        timezone=timezone,
        user_agent=user_agent,
        http_auth=http_auth,
        proxy=proxy,
        proxy_auth=proxy_auth,
        proxy_bypass=proxy_bypass,
        ca=ca,
        client_cert=client_cert,
        client_key=client_key,
        client_passphrase=client_passphrase,
        cdp=cdp,
        ignore_https_errors=ignore_https_errors,
    )
    options = Options(flags.variables(var), db, asker, headed, strict, parts, resume, fresh, policy, **extra)
    flags.check_output_paths(results, junit, inputs=[*tasks, rows])
    jobs = Jobs(tasks, read_rows(rows, sheet, encoding, key), options)
    reporter = ProgressReporter(
        len(jobs), compact=workers > 1 or jobs.are_rows, as_json=as_json, junit=junit, table=results
    )
    try:
        with early_driver.offered(), with_page(options, watch=watch) as options, reporter.reporting():
            heartbeat = Heartbeat(options, jobs.first.policy, as_json=as_json)
            batch = Batch(jobs, options, BatchLimits(workers, per_site, rate), reporter, heartbeat.listener)
            asyncio.run(_until_stopped(batch, heartbeat))
    except KeyboardInterrupt:
        raise typer.Exit(130) from None
    except asyncio.CancelledError:
        raise typer.Exit(143) from None
    for result in reporter.healed.values():
        offer_heals(result)
    # Everything is closed and written, so a garbage collection at exit would only waste time.
    gc.freeze()
    raise typer.Exit(reporter.exit_code)


def _pauses(tasks: list[str], steps: list[str], *, on_failure: bool, is_batch: bool) -> Pauses:
    from unstuck.job.rehearsal import step_number
    from unstuck.options import Pauses
    from unstuck.recordings import load_whole

    if is_batch or len(tasks) > 1:
        raise TaskError("a pause is for one run of one task", "Give one task, and a row's values with --var.")
    task = load_whole(tasks[0])
    return Pauses(frozenset(step_number(task, each, "--pause-at") for each in steps), on_failure)


def _default_operator() -> str:
    return "prompt" if sys.stdin and sys.stdin.isatty() else "none"


async def _until_stopped(batch: Batch, heartbeat: Heartbeat) -> None:
    import asyncio
    import contextlib
    import signal

    if current := asyncio.current_task():
        with contextlib.suppress(NotImplementedError, RuntimeError):
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, current.cancel)
    async with heartbeat.watched():
        await batch.run()


def check(
    tasks: Tasks,
    var: flags.Vars = None,
    rows: flags.Rows = None,
    sheet: flags.Sheet = None,
    encoding: flags.Encoding = None,
    key: flags.Key = None,
    steps: Annotated[bool, typer.Option("--steps", help="List the steps with their numbers.")] = False,
) -> None:
    """Find the mistakes in tasks, without a browser."""
    from unstuck.batch.rows import read_rows
    from unstuck.core.task import walk
    from unstuck.engine.step_ids import outline
    from unstuck.recordings import load_whole
    from unstuck.tasks.check import check_task
    from unstuck.terminal import counted, printable

    variables, valid = flags.variables(var), True
    if table := read_rows(rows, sheet, encoding, key):
        variables = next(table.variables(variables))
    for path in tasks:
        try:
            task = load_whole(path)
            for warning in check_task(task, variables, strict_names=False, is_item=bool(key)) + table.cautions(task):
                print(f"warning: {printable(warning)}", file=sys.stderr)
            print(f"{printable(path)}: ok, {counted(sum(1 for _ in walk(task.steps)), 'step')}")
            for line in outline(task) if steps else ():
                print(f"{line['step']:>4}  {'  ' * int(str(line['depth']))}{printable(line['action'])}")
        except UnstuckError as error:
            report(error)
            valid = False
    raise typer.Exit(0 if valid else 2)
