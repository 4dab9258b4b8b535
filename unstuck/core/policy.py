"""Timeouts, limits and budgets, read from a versioned TOML file. A run cannot change them."""

from __future__ import annotations

import difflib
import math
import tomllib
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from unstuck.core.errors import SetupError

VERSION = 1
PARTS = ("planner", "beliefs", "abduction", "cases", "lstm", "vision", "foraging", "baseline")


@dataclass(frozen=True, slots=True)
class Policy:
    """The timeouts, limits and budgets of a run. `policy.toml` has the defaults. Times are in seconds.

    Args:
        version: The file format's version, 1.
        patience: How long a step may wait before the monitor may raise an alert.
        busy_patience: The same, while the page is about to change. An open request is waited for until the timeout.
        step_timeout: When a stuck step gives up. A step's own `timeout` overrides it.
        confirm_timeout: How long `confirm` is polled before a write counts as lost.
        longest_retry_after: The longest `Retry-After` that is waited for.
        unresponsive_after: How long a browser call may take before the page counts as hung.
        put_off_limit: The longest wait, before a page is left, for a write that it has put off.
        loop_patience: How long a read-only `repeat` may poll without seeing anything new.
        forage_seconds: The time limit of a search of the site for a missing target.
        watchdog: How long a command may be silent before a separate process ends it. 0 disables this.
        site_patience: How long a batch waits for a site that is down.
        failures_running: How many failed attempts in a row raise an alert without consensus.
        resends: How often a write may be resent after it was plainly refused, or `confirm` showed it lost.
        remedies_per_step: The most recovery attempts for one step.
        forage_moves: The most clicks and page loads in one search of the site.
        loop_rounds: The most iterations of a `repeat`.
        failed_items: How many work items in a row may fail for the first time before their loop stops.
        fit_every: After how many passed runs a job's learned detectors are fitted again. 0 disables this.
        keep_runs: How many run records are kept.
        keep_days: How many days a run record is kept.
        picture_megabytes: The disk space for the pictures of one run's steps. 0 takes none.
        ask_below: The confidence below which a diagnosis allows only strategies that cannot lose anything.
        case_half_life: The days after which an unused case has half its weight.
        fresh_connections: Stop Chromium from resending a POST by reusing no connection, instead of by the relay.
        model_calls: The most language model calls in a run.
        model_tokens: The most language model tokens in a run.
        model_seconds: The most time spent on the language model in a run.
        model_timeout: The timeout for one reply from the model.
        do_actions: The most actions that the model may propose for one `do` step.
        criticise_all: Send every proposal to the critic, and not only flagged ones.
        probe_skills: Use a cached skill only if its probe passes on the current page.
        least_trust: The trust, from 0 to 1, below which a cached skill is not used.

    Example:
        A file `careful.toml` names only the settings to change:

        ```toml
        version = 1
        resends = 0
        step_timeout = 90
        ```

        ```python
        result = unstuck.run("task.yaml", policy="careful.toml")
        ```
    """

    version: int
    patience: float
    busy_patience: float
    step_timeout: float
    confirm_timeout: float
    longest_retry_after: float
    unresponsive_after: float
    loop_patience: float
    forage_seconds: float
    watchdog: float
    site_patience: float
    failures_running: int
    resends: int
    remedies_per_step: int
    forage_moves: int
    loop_rounds: int
    keep_runs: int
    keep_days: float
    ask_below: float
    case_half_life: float
    fresh_connections: bool
    model_calls: int
    model_tokens: int
    model_seconds: float
    model_timeout: float
    do_actions: int
    criticise_all: bool
    probe_skills: bool
    least_trust: float
    put_off_limit: float = 30.0
    fit_every: int = 20
    failed_items: int = 5
    picture_megabytes: float = 5.0


def load_policy(path: str | Path | None = None) -> Policy:
    """Loads the default policy, with a file's overrides.

    Args:
        path: A TOML file with `version = 1` and the settings to change, or None for the defaults.

    Raises:
        SetupError: The file cannot be read, or has an unknown setting or an invalid value.

    Example:
        ```python
        load_policy("careful.toml").resends
        ```
    """
    values = tomllib.loads(files("unstuck.core").joinpath("policy.toml").read_text("utf-8"))
    return Policy(**{**values, **(_overrides(Path(path), values) if path else {})})


def _overrides(path: Path, defaults: dict[str, Any]) -> dict[str, Any]:
    try:
        raw = path.read_bytes()
        text = raw.decode("utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")
        given = tomllib.loads("\n".join(text.splitlines()))
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise SetupError(f"the policy cannot be read: {error}", "Write it as TOML: `resends = 2`.", path) from None
    if given.get("version") != VERSION:
        raise SetupError(f"this release reads policy version {VERSION}", f"Start with `version = {VERSION}`.", path)
    for name, value in given.items():
        line = next((n for n, row in enumerate(text.splitlines(), 1) if row.strip(" [\t").startswith(name)), 1)
        if name not in defaults:
            near = difflib.get_close_matches(name, defaults, 1)
            fix = f"Did you mean `{near[0]}`?" if near else f"The settings are: {', '.join(defaults)}."
            raise SetupError(f"`{name}` is not a setting", fix, f"{path}:{line}")
        kinds = (int, float) if isinstance(defaults[name], float) else (type(defaults[name]),)
        if type(value) not in kinds or not 0 <= value < math.inf:
            example = f"{name} = {str(defaults[name]).lower()}"
            raise SetupError(f"`{name}` cannot be {value!r}", f"Write it like `{example}`.", f"{path}:{line}")
    return given
