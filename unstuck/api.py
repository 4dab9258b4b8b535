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
from unstuck.options import DEFAULT_DB, DEFAULT_HOLD, DEFAULT_NOTICES, Options


class Settings(TypedDict, total=False):
    """The keyword arguments of `run` and `arun`. They mirror the flags of `unstuck run`; see `run` for each."""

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
    dry_run: bool
    policy: str | Path | None
    browser: Mapping[str, object]
    notify: str | Iterable[str]
    trace: str | Path | None
    # Called with each event of the run's trace.
    on_event: Listener | None


async def arun(task: str | Path, vars: Mapping[str, object] | None = None, **settings: Unpack[Settings]) -> Result:
    """Run a task in a new browser. This is the async version of `run`.

    Args:
        task: Path to a task file (YAML or JSON), or to a Chrome Recorder or Selenium IDE recording.
        vars: Values for the task's `${name}` variables. They override the task's own `vars`.
        **settings: The same keyword arguments as `run`: `db`, `operator`, `watch`, `webhook`, `hold`, `keep_login`,
            `model`, `shadow`, `headed`, `strict`, `without`, `resume`, `fresh`, `dry_run`, `policy`, `browser`,
            `notify`, `trace` and `on_event`.

    Returns:
        The run's `Result`. A run that fails or needs a human returns too, so check `result.passed`.

    Raises:
        TaskError: The task, one of its input files or a variable is invalid.
        SetupError: A setting is invalid, or the browser, the database or the run folder is unusable.
        TypeError: A keyword argument is not a known setting.

    Example:
        ```python
        import asyncio

        import unstuck

        async def main():
            result = await unstuck.arun("orders.yaml", {"order": "ORD-1041"}, strict=True)
            print(result.status, result.outputs)

        asyncio.run(main())
        ```
    """
    from unstuck.agent.browser.launcher import Launcher
    from unstuck.job.preparation import prepare
    from unstuck.job.runner import run_task

    prepared = prepare(task, options_of(vars or {}, settings))
    with with_page(prepared.options, watch=settings.get("watch", False)) as options:
        launcher = Launcher(headed=options.headed)
        try:
            return await run_task(replace(prepared, options=options), launcher)
        finally:
            await launcher.close()


def run(task: str | Path, vars: Mapping[str, object] | None = None, **settings: Unpack[Settings]) -> Result:
    """Run a task in a new browser, and block until it ends.

    It also works inside a running event loop, as in a notebook. It prints nothing but the live page's URL.

    Args:
        task: Path to a task file (YAML or JSON), or to a Chrome Recorder or Selenium IDE recording.
        vars: Values for the task's `${name}` variables. They override the task's own `vars`.
        **settings: Any of the keyword arguments below.

    Keyword Args:
        db: Path or URL of the database of cases and writes. Defaults to `cases.db`.
        operator: Whom to ask when recovery fails: `"none"` (the default), `"prompt"` for the terminal, `"web"` for
            the live page, or an object that implements `Operator`.
        watch: Serve a live page of the run, and print its URL on standard error.
        webhook: Where to send calls for help and warnings: a webhook's URL, or a `mailto://` or other Apprise URL.
        notify: What to send there: any of `"help"`, `"failure"` and `"warning"`. Defaults to help and warning.
        trace: File for Playwright's own trace of the run. Secrets are not masked in it.
        hold: Seconds to keep the browser open for an answer on the live page. Defaults to 900.
        keep_login: File in which to keep the login between runs.
        model: Detector model file, as written by `unstuck train`.
        shadow: Names of detectors whose votes are logged but not counted.
        headed: Show the browser window.
        strict: Diagnose a stuck step, but never recover.
        without: Name or names of parts to switch off, such as `"cases"`.
        resume: Continue from where the last run of this task and these variables stopped.
        fresh: Start over, even if the last run left a write in doubt. Cannot be combined with `resume`.
        dry_run: Hold every write but the login's, and list them in `Result.writes`.
        policy: TOML file that overrides the default rules and budgets.
        browser: Settings that override the task's `browser` key, such as `{"locale": "de-DE"}`.
        on_event: Called with each event of the run's trace, a mapping with a `type` key.

    Returns:
        The run's `Result`. A run that fails or needs a human returns too, so check `result.passed`.

    Raises:
        TaskError: The task, one of its input files or a variable is invalid.
        SetupError: A setting is invalid, or the browser, the database or the run folder is unusable.
        TypeError: A keyword argument is not a known setting.

    Example:
        ```python
        import unstuck

        result = unstuck.run("orders.yaml", {"order": "ORD-1041"}, db="cases.db")
        if not result.passed:
            print(result.reason, result.screenshot)
        ```
    """
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return asyncio.run(arun(task, vars, **settings))
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(lambda: asyncio.run(arun(task, vars, **settings))).result()


@contextlib.contextmanager
def with_page(options: Options, *, watch: bool) -> Iterator[Options]:
    """Serve the live page for the duration of the block, if it is needed for watching or answering."""
    if not watch and not options.takes_answers:
        yield options
        return
    from unstuck.dashboard.hosting import serve_during_run

    with serve_during_run(options) as (served, address):
        if address:
            print(f"Watch at {address}", file=sys.stderr, flush=True)
        yield served


def options_of(variables: Mapping[str, object], settings: Settings) -> Options:
    """Convert the public keyword arguments to `Options`."""
    from unstuck.prompt import operator_named

    if unknown := sorted(set(settings) - set(Settings.__annotations__)):
        raise TypeError(f"there is no setting `{unknown[0]}`; there are {', '.join(Settings.__annotations__)}")
    operator, without, listener = settings.get("operator"), settings.get("without", ()), settings.get("on_event")
    notify = settings.get("notify", DEFAULT_NOTICES)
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
        dry_run=settings.get("dry_run", False),
        browser=settings.get("browser", {}),
        notify=frozenset([notify] if isinstance(notify, str) else notify),
        trace=settings.get("trace"),
    )
