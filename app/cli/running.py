"""`unstuck run` and `unstuck check`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from unstuck.core.errors import TaskError, UnstuckError

if TYPE_CHECKING:
    from unstuck.engine.preparation import Prepared

Tasks = Annotated[list[str], typer.Argument(metavar="TASK...", help="Task files, in YAML or JSON.")]
Vars = Annotated[list[str] | None, typer.Option("--var", metavar="NAME=VALUE", help="Set a variable.")]
Database = Annotated[str, typer.Option(metavar="PATH_OR_URL", envvar="UNSTUCK_DB", help="The case base.")]


def run(
    tasks: Tasks,
    var: Vars = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one result a task on standard output.")] = False,
    operator: Annotated[
        str | None, typer.Option(metavar="none|prompt", help="Whom to ask. At a terminal the default is prompt.")
    ] = None,
    db: Database = "cases.db",
    headed: Annotated[bool, typer.Option("--headed", help="Show the browser's window.")] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from where the last run stopped.")] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Start over, even after a write in doubt.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Diagnose, and never recover.")] = False,
    without: Annotated[list[str] | None, typer.Option(metavar="PART", help="Switch a part off.")] = None,
    policy: Annotated[str | None, typer.Option(metavar="FILE", help="Change the rules and budgets.")] = None,
) -> None:
    """Run tasks. Exits 0 passed, 1 failed, 2 bad input or set-up, 3 needs a human."""
    from unstuck.engine.preparation import prepare
    from unstuck.options import Options
    from unstuck.prompt import operator_named
    from unstuck.terminal import Terminal

    person = operator_named(operator or ("prompt" if sys.stdin and sys.stdin.isatty() else "none"))
    parts = frozenset(part.strip() for each in without or () for part in each.split(","))
    options = Options(_variables(var), db, person, headed, strict, parts, resume, fresh, policy, [Terminal()])
    raise typer.Exit(run_all([prepare(task, options) for task in tasks], as_json=as_json))


def run_all(tasks: list[Prepared], *, as_json: bool = False) -> int:
    import asyncio

    try:
        return asyncio.run(_run_all(tasks, as_json))
    except KeyboardInterrupt:
        return 130
    except asyncio.CancelledError:
        return 143


async def _run_all(tasks: list[Prepared], as_json: bool) -> int:
    import asyncio
    import contextlib
    import json
    import signal

    from unstuck.agent.browser.launcher import Launcher
    from unstuck.engine.runner import run_task

    if current := asyncio.current_task():
        with contextlib.suppress(NotImplementedError, RuntimeError):
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, current.cancel)
    launcher, codes = Launcher(headed=tasks[0].options.headed), set()
    try:
        for prepared in tasks:
            try:
                result = await run_task(prepared, launcher)
                codes.add(result.exit_code)
            except UnstuckError as error:
                if not error.result:
                    raise
                result = error.result
                codes.add(2)
            if as_json:
                print(json.dumps(result.to_dict()), flush=True)
    finally:
        await launcher.close()
    return next((code for code in (2, 3, 1) if code in codes), 0)


def check(tasks: Tasks, var: Vars = None) -> None:
    """Find the mistakes in tasks, without a browser."""
    from unstuck.core.task import walk
    from unstuck.tasks.check import check_task
    from unstuck.tasks.loader import load_task
    from unstuck.terminal import printable

    variables, sound = _variables(var), True
    for path in tasks:
        try:
            task = load_task(path)
            for warning in check_task(task, variables, strict_names=False):
                print(f"warning: {printable(warning)}", file=sys.stderr)
            count = sum(1 for _ in walk(task.steps))
            print(f"{printable(path)}: ok, {count} step{'s' * (count != 1)}")
        except UnstuckError as error:
            report(error)
            sound = False
    raise typer.Exit(0 if sound else 2)


def report(error: UnstuckError) -> None:
    from unstuck.terminal import printable

    print("\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)


def _variables(pairs: list[str] | None) -> dict[str, object]:
    variables: dict[str, object] = {}
    for number, pair in enumerate(pairs or (), 1):
        name, equals, value = pair.partition("=")
        if not equals or not name.strip():
            raise TaskError(
                "it has no NAME= before its value", "Write it as --var base=https://…", f"--var no. {number}"
            )
        variables[name.strip()] = value
    return variables
