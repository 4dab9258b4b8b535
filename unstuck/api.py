"""Running a task from Python."""

from __future__ import annotations

import asyncio
import contextlib
import sys
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TypedDict, Unpack

from unstuck.core.incident import Result
from unstuck.core.ports import Listener, Operator
from unstuck.job.preparation import prepare
from unstuck.options import DEFAULT_DB, DEFAULT_HOLD, Options


class Settings(TypedDict, total=False):
    """The same as the flags of `unstuck run`."""

    db: str | Path
    operator: str | Operator | None
    watch: bool
    webhook: str | None
    hold: float
    keep_login: str | Path | None
    model: str | Path | None
    shadow: Iterable[str]
    headed: bool
    strict: bool
    without: str | Iterable[str]
    resume: bool
    fresh: bool
    policy: str | Path | None
    # Called with each entry of the run's record.
    on_event: Listener | None


async def arun(task: str | Path, vars: Mapping[str, object] | None = None, **settings: Unpack[Settings]) -> Result:
    """Runs the task and returns its result, passed or not. Bad input or set-up raises UnstuckError."""
    from unstuck.agent.browser.launcher import Launcher
    from unstuck.job.runner import run_task

    prepared = prepare(task, options_of(vars or {}, settings))
    with with_page(prepared.options, watch=settings.get("watch", False)) as options:
        launcher = Launcher(headed=options.headed)
        try:
            return await run_task(replace(prepared, options=options), launcher)
        finally:
            await launcher.close()


def run(task: str | Path, vars: Mapping[str, object] | None = None, **settings: Unpack[Settings]) -> Result:
    """As `arun`, and it blocks. It also works where an event loop is running already, as in a notebook."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return asyncio.run(arun(task, vars, **settings))
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(lambda: asyncio.run(arun(task, vars, **settings))).result()


@contextlib.contextmanager
def with_page(options: Options, *, watch: bool) -> Iterator[Options]:
    """Serves the live page while runs are made with these options, if anyone is to watch or answer."""
    if not watch and not options.takes_answers:
        yield options
        return
    from unstuck.dashboard.hosting import beside_run

    with beside_run(options) as (served, address):
        if address:
            print(f"Watch at {address}", file=sys.stderr, flush=True)
        yield served


def options_of(variables: Mapping[str, object], settings: Settings) -> Options:
    from unstuck.prompt import operator_named

    if unknown := sorted(set(settings) - set(Settings.__annotations__)):
        raise TypeError(f"there is no setting `{unknown[0]}`; there are {', '.join(Settings.__annotations__)}")
    operator, without, listener = settings.get("operator"), settings.get("without", ()), settings.get("on_event")
    return Options(
        variables,
        settings.get("db", DEFAULT_DB),
        operator_named(operator) if isinstance(operator, str) else operator,
        settings.get("headed", False),
        settings.get("strict", False),
        frozenset([without] if isinstance(without, str) else without),
        settings.get("resume", False),
        settings.get("fresh", False),
        settings.get("policy"),
        [listener] if listener else [],
        web=operator == "web",
        hold=settings.get("hold", DEFAULT_HOLD),
        webhook=settings.get("webhook"),
        model=settings.get("model"),
        shadow=frozenset(settings.get("shadow", ())),
        keep_login=settings.get("keep_login"),
    )
