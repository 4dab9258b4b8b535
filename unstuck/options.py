"""The options of a run."""

from __future__ import annotations

import difflib
import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from unstuck.core.errors import SetupError
from unstuck.core.policy import PARTS
from unstuck.core.ports import Listener, Operator
from unstuck.core.shared_operator import SharedOperator

NOTICES = ("help", "failure", "warning")
DEFAULT_NOTICES = frozenset({"help", "warning"})
DEFAULT_DB = "cases.db"
DEFAULT_HOLD = 900.0
_SHADOWABLE = ("state_invariance", "repetition", "progress", "z_score", "lstm", "isolation_forest")


def home() -> Path:
    """The folder for run records."""
    return Path(os.environ.get("UNSTUCK_HOME") or ".unstuck")


@dataclass(frozen=True, slots=True)
class Pauses:
    """Where a run enters the shell."""

    before: frozenset[int] = frozenset()
    on_failure: bool = False
    # The run is only the way to a shell, so it pauses at a held write and at its end too.
    is_rehearsal: bool = False
    # For a shell without a task: whether it starts with writes held.
    holds: bool = False
    # Takes the shell's place. It gets the `World`, and why that is not the one asked for. The run then ends.
    visit: Callable[[Any, str], Awaitable[None]] | None = None


@dataclass(frozen=True, slots=True)
class Options:
    """Validated run options. `unstuck.run` documents the ones that users can set.

    Raises:
        SetupError: A value is invalid, or `resume` and `fresh` are both set.
    """

    vars: Mapping[str, object] = field(default_factory=dict)
    db: str | Path = DEFAULT_DB
    operator: Operator | None = None
    headed: bool = False
    strict: bool = False
    without: frozenset[str] = frozenset()
    resume: bool = False
    fresh: bool = False
    policy: str | Path | None = None
    listeners: Sequence[Listener] = ()
    # Whether questions can be answered on the live page, and how many seconds the browser stays open for that.
    web: bool = False
    hold: float = DEFAULT_HOLD
    webhook: str | None = None
    # The page that a webhook's message links to.
    link: str = ""
    keep_login: str | Path | None = None
    model: str | Path | None = None
    shadow: frozenset[str] = frozenset()
    # Changes to the task's `browser` key.
    browser: Mapping[str, object] = field(default_factory=dict)
    # Every write but the login's is held, and the stored ledger is left as it is.
    dry_run: bool = False
    # The row of `--rows` that the run is for, and its key.
    item: Mapping[str, str] | None = None
    key: str | None = None
    # In the fleet a question ends the attempt, and the next attempt receives the answers.
    in_fleet: bool = False
    answers: Sequence[dict[str, Any]] = ()
    # Shared by the jobs of a batch.
    shared_operator: SharedOperator | None = None
    home: Path = field(default_factory=home)
    # What the webhook is called for.
    notify: frozenset[str] = DEFAULT_NOTICES
    pauses: Pauses | None = None
    # A file for Playwright's own trace.
    trace: str | Path | None = None

    @property
    def takes_answers(self) -> bool:
        return self.web or bool(self.webhook and "help" in self.notify)

    @property
    def is_rehearsal(self) -> bool:
        return bool(self.pauses and self.pauses.is_rehearsal)

    def anchored(self) -> Options:
        """Return a copy with absolute paths, since a script or a test may change the working directory."""
        db = self.db if "://" in str(self.db) or self.db == ":memory:" else Path(self.db).expanduser().absolute()
        return replace(self, db=db, home=self.home.absolute())

    def __post_init__(self) -> None:
        for address in (self.webhook or "").split():
            from unstuck.webhook import check_address

            check_address(address)
        for kind in sorted(self.notify - set(NOTICES)):
            raise SetupError(f"`{kind}` is nothing to be told of", f"Give any of: {', '.join(NOTICES)}.", "--notify")
        if not self.hold >= 0:
            raise SetupError("it is not a number of seconds", "Give 0 or more.", "--hold")
        for part in sorted(self.without - set(PARTS)):
            near = difflib.get_close_matches(part, PARTS, 1)
            fix = f"Did you mean `{near[0]}`?" if near else f"The parts are: {', '.join(PARTS)}."
            raise SetupError(f"`{part}` is not a part that can be switched off", fix, "--without")
        for detector in sorted(self.shadow - set(_SHADOWABLE)):
            raise SetupError(f"`{detector}` is not a detector", f"Give any of: {', '.join(_SHADOWABLE)}.", "--shadow")
        if self.resume and self.fresh:
            raise SetupError("--resume and --fresh exclude each other", "Give one: go on, or start from the top.")
