"""`unstuck run` and `unstuck check`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from unstuck.cli import flags
from unstuck.core.errors import UnstuckError

if TYPE_CHECKING:
    from unstuck.engine.preparation import Prepared

Tasks = Annotated[list[str], typer.Argument(metavar="TASK...", help="Task files, in YAML or JSON.")]


def run(
    tasks: Tasks,
    var: flags.Vars = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one result a task on standard output.")] = False,
    operator: Annotated[
        str | None, typer.Option(metavar="none|prompt|web", help="Whom to ask. At a terminal the default is prompt.")
    ] = None,
    db: flags.Database = "cases.db",
    watch: flags.Watch = False,
    webhook: Annotated[
        str | None, typer.Option(metavar="URL", envvar="UNSTUCK_WEBHOOK", help="Call this when a person is needed.")
    ] = None,
    hold: Annotated[float, typer.Option(metavar="SECONDS", help="How long to wait for the page's answer.")] = 900,
    keep_login: Annotated[str | None, typer.Option(metavar="FILE", help="Keep the login between runs.")] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the results as JUnit XML.")] = None,
    headed: Annotated[bool, typer.Option("--headed", help="Show the browser's window.")] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from where the last run stopped.")] = False,
    fresh: flags.Fresh = False,
    strict: flags.Strict = False,
    without: flags.Without = None,
    policy: flags.PolicyFile = None,
    model: flags.ModelFile = None,
    shadow: flags.Shadow = None,
) -> None:
    """Run tasks. Exits 0 passed, 1 failed, 2 bad input or set-up, 3 needs a human."""
    import asyncio
    from dataclasses import replace

    from unstuck.api import with_page
    from unstuck.engine.preparation import prepare
    from unstuck.options import Options
    from unstuck.prompt import operator_named
    from unstuck.recordings import load_each
    from unstuck.terminal import Terminal

    person = operator_named(operator or ("prompt" if sys.stdin and sys.stdin.isatty() else "none"))
    parts = flags.parts(without)
    # Someone who watches from a terminal may answer in either place.
    web = operator == "web" or (watch and operator is None and person is not None)
    helped: dict[str, Any] = {"web": web, "hold": hold, "webhook": webhook, "keep_login": keep_login}
    helped |= {"model": model, "shadow": frozenset(shadow or ())}
    options = Options(
        flags.variables(var), db, person, headed, strict, parts, resume, fresh, policy, [Terminal()], **helped
    )
    checked = [prepare(task, options) for path in tasks for task in load_each(path)]
    with with_page(options, watch=watch) as options:
        prepared = [replace(each, options=options) for each in checked]
        try:
            code = asyncio.run(_run_all(prepared, as_json, junit))
        except KeyboardInterrupt:
            code = 130
        except asyncio.CancelledError:
            code = 143
    raise typer.Exit(code)


async def _run_all(tasks: list[Prepared], as_json: bool, junit: Path | None) -> int:
    import asyncio
    import contextlib
    import json
    import signal
    from dataclasses import replace

    from unstuck.agent.browser.launcher import Launcher
    from unstuck.core.incident import Result
    from unstuck.engine.runner import run_task
    from unstuck.heartbeat import Heartbeat

    if current := asyncio.current_task():
        with contextlib.suppress(NotImplementedError, RuntimeError):
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, current.cancel)
    launcher, results = Launcher(headed=tasks[0].options.headed), list[Result]()
    heartbeat, bad_input = Heartbeat(tasks[0].options, tasks[0].policy, as_json=as_json), False
    try:
        async with heartbeat.watched():
            for prepared in tasks:
                options = replace(prepared.options, listeners=[heartbeat, *prepared.options.listeners])
                try:
                    results.append(await run_task(replace(prepared, options=options), launcher))
                except UnstuckError as error:
                    if not error.result:
                        raise
                    results.append(error.result)
                    bad_input = True
                flags.offer_heals(results[-1])
                if as_json:
                    print(json.dumps(results[-1].to_dict()), flush=True)
    finally:
        await launcher.close()
        if junit:
            from unstuck.runs.junit import write_junit

            write_junit(junit, results)
    return 2 if bad_input else max(result.exit_code for result in results)


def check(tasks: Tasks, var: flags.Vars = None) -> None:
    """Find the mistakes in tasks, without a browser."""
    from unstuck.core.task import walk
    from unstuck.recordings import load_whole
    from unstuck.tasks.check import check_task
    from unstuck.terminal import printable

    variables, sound = flags.variables(var), True
    for path in tasks:
        try:
            task = load_whole(path)
            for warning in check_task(task, variables, strict_names=False):
                print(f"warning: {printable(warning)}", file=sys.stderr)
            count = sum(1 for _ in walk(task.steps))
            print(f"{printable(path)}: ok, {count} step{'s' * (count != 1)}")
        except UnstuckError as error:
            flags.report(error)
            sound = False
    raise typer.Exit(0 if sound else 2)
