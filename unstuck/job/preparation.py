"""Everything that can be checked before a browser starts."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from unstuck.core.errors import UnstuckError
from unstuck.core.policy import Policy, load_policy
from unstuck.core.redaction import Redactor
from unstuck.core.task import Task
from unstuck.engine.step_ids import digest
from unstuck.llm.client import configured_model
from unstuck.options import Options
from unstuck.recordings import load_whole
from unstuck.tasks.check import check_task
from unstuck.tasks.variables import resolve_names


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


def prepare(source: str | Path | Task, options: Options) -> Prepared:
    task = source if isinstance(source, Task) else load_whole(source)
    policy = load_policy(options.policy)
    names, secrets = resolve_names(task, options.vars, os.environ)
    redactor = Redactor(secrets)
    try:
        warnings = [*task.notes, *check_task(task, names)]
    except UnstuckError as error:
        raise error.masked(redactor) from None
    return Prepared(task, options, policy, names, redactor, warnings, job_of(task, names, redactor))


def job_of(task: Task, names: Mapping[str, object], redactor: Redactor) -> str:
    public = redactor.clean({name: value for name, value in names.items() if name not in task.secrets})
    return digest(json.dumps([task.name, task.start, public], sort_keys=True, default=str), 16)
