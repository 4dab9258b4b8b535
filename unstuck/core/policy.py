"""Rules and budgets, read from a versioned file that nothing in a run can change."""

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
PARTS = ("planner", "beliefs", "abduction", "cases", "lstm", "vision", "foraging")


@dataclass(frozen=True, slots=True)
class Policy:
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


def load_policy(path: str | Path | None = None) -> Policy:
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
