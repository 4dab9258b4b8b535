"""Everything that can be checked before a browser starts."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from unstuck.core.digest import digest
from unstuck.core.errors import TaskError, UnstuckError
from unstuck.core.extension_files import load_extensions
from unstuck.core.files import check_writable
from unstuck.core.items import ItemScope
from unstuck.core.policy import Policy, load_policy
from unstuck.core.redaction import Redactor
from unstuck.core.task import Task, walk
from unstuck.engine.step_ids import wording
from unstuck.llm.client import configured_model
from unstuck.options import Options
from unstuck.recordings import load_whole
from unstuck.tasks.browser_settings import origins_of, passwords_in, resolve_browser, with_browser
from unstuck.tasks.check import check_seeds, check_task
from unstuck.tasks.computed import DATE
from unstuck.tasks.keys import ItemInputs, asks_password, keyed_loops
from unstuck.tasks.variables import expand, resolve_names


@dataclass(frozen=True, slots=True)
class Prepared:
    task: Task
    options: Options
    policy: Policy
    names: dict[str, object]
    redactor: Redactor
    warnings: list[str]
    # The job's key in the ledger.
    job: str
    model: str = field(default_factory=configured_model)
    is_resumable: bool = True

    @property
    def scope(self) -> ItemScope:
        return ItemScope(self.task.name, site_of(self.task, self.names))

    @property
    def inputs(self) -> ItemInputs:
        return ItemInputs(self.task, self.names, undated(self.task, self.options.vars, self.names))

    @property
    def has_keys(self) -> bool:
        return bool(self.options.key or keyed_loops(self.task))

    @property
    def task_file(self) -> str | None:
        """What makes it one job from any folder. A script has no steps, and the fleet one database."""
        return self.task.place.file if self.task.steps and not self.options.in_fleet else None


def prepare(source: str | Path | Task, options: Options) -> Prepared:
    load_extensions()
    task = with_browser(source if isinstance(source, Task) else load_whole(source), options.browser)
    policy = load_policy(options.policy)
    if options.trace:
        check_writable(Path(options.trace), str(options.trace), "--trace")
    names, secrets = resolve_names(task, options.vars, os.environ)
    redactor = redactor_for(task, names, secrets)
    try:
        warnings = [*task.notes, *check_task(task, names, is_item=bool(options.key))]
        check_seeds(task, names)
        resolve_browser(task, names)
    except UnstuckError as error:
        raise error.masked(redactor) from None
    return Prepared(
        task, options, policy, names, redactor, warnings, job_of(task, undated(task, options.vars, names), redactor)
    )


def site_of(task: Task, names: Mapping[str, object]) -> str:
    """The origin of the first address that the task opens, if that is known before it runs."""
    return next(origins_of(task, names), "")


def redactor_for(task: Task, names: Mapping[str, object], secrets: Mapping[str, str]) -> Redactor:
    """What is meant for a password field is masked from the start, in case the run stops before it finds the field."""
    redactor = Redactor(secrets)
    with contextlib.suppress(TaskError):
        for password in passwords_in(task, names):
            redactor.add(password)
    for step in walk(task.steps):
        if step.verb in ("fill", "type") and step.target:
            with contextlib.suppress(TaskError):
                redactor.name(digest(wording(step)), value := expand(step.value or "", names, step.place))
                if asks_password(step):
                    redactor.add(value)
    return redactor


def undated(task: Task, given: Mapping[str, object], names: Mapping[str, object]) -> dict[str, object]:
    """The variables with one fixed date, so that tomorrow's run is the same job and sees today's write in doubt."""
    secrets = {name: str(names[name]) for name in task.secrets}
    return resolve_names(task, {**given, DATE: datetime(2000, 1, 1, tzinfo=UTC)}, secrets)[0]


def job_of(task: Task, names: Mapping[str, object], redactor: Redactor) -> str:
    public = redactor.clean_for_id({name: value for name, value in names.items() if name not in (*task.secrets, DATE)})
    return digest(json.dumps([task.name, task.start, public], sort_keys=True, default=str), 16)
