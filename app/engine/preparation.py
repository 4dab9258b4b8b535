"""Everything that can be checked before a browser starts."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from unstuck.core.errors import UnstuckError
from unstuck.core.policy import Policy, load_policy
from unstuck.core.redaction import Redactor
from unstuck.core.task import Task
from unstuck.options import Options
from unstuck.tasks.check import check_task
from unstuck.tasks.loader import load_task
from unstuck.tasks.variables import resolve_names


@dataclass(frozen=True, slots=True)
class Prepared:
    task: Task
    options: Options
    policy: Policy
    names: dict[str, object]
    redactor: Redactor
    warnings: list[str]


def prepare(path: str | Path, options: Options) -> Prepared:
    task, policy = load_task(path), load_policy(options.policy)
    names, secrets = resolve_names(task, options.vars, os.environ)
    redactor = Redactor(secrets)
    try:
        warnings = check_task(task, names)
    except UnstuckError as error:
        raise type(error)(*redactor.clean([error.cause, error.mend, error.place])) from None
    return Prepared(task, options, policy, names, redactor, warnings)
