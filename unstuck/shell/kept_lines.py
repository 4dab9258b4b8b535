"""The lines of a shell that worked, as steps for a task file."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from unstuck.agent.history import Checkpoint
from unstuck.core.element import Element
from unstuck.core.errors import TaskError
from unstuck.core.files import write_whole
from unstuck.core.redaction import Redactor
from unstuck.core.task import Place, Step, Task
from unstuck.engine.run import Run
from unstuck.options import Options
from unstuck.recordings.draft import Draft, literal, step_at
from unstuck.shell.effects import LineEffect
from unstuck.tasks.data import step_to_data
from unstuck.tasks.secrets import secret_from
from unstuck.tasks.variables import names_used
from unstuck.tasks.writing import task_as_yaml


@dataclass(slots=True)
class KeptLine:
    step: Step
    element: Element | None
    # Where the run was before it.
    checkpoint: Checkpoint | None
    wrote: bool = False
    effect: LineEffect | None = None
    # The step at which the task is paused, whose action was made and whose `expect` failed.
    is_tasks_own: bool = False

    @property
    def was_held(self) -> bool:
        return bool(self.effect and any(each["fate"] == "held" for each in self.effect.writes))


class Secrets:
    """Those of the task, and those that typed lines have added."""

    def __init__(self, run: Run, task: Task) -> None:
        self._names, self._redactor, self.declared = run.names, run.world.redactor, list(task.secrets)

    def look_up(self, step: Step) -> None:
        """A variable that nothing has set is a secret, if the environment has it."""
        for name in names_used((step,)) - set(self._names):
            if value := secret_from(os.environ, name, Place()):
                self._declare(name, value)

    def hide(self, step: Step, element: Element | None) -> Step:
        """A password that was typed as it is becomes a reference to a secret."""
        if not step.value or not (element and element.is_field):
            return step
        if used := names_used((), step.value):
            # One that `--var` has set must not be saved with the other variables.
            self.declared += [
                name
                for name in used
                if element.type == "password" and name not in self.declared and isinstance(self._names.get(name), str)
            ]
            return step
        value = step.value.replace("$${", "${")
        if element.type != "password" and not self._redactor.holds_secret(value):
            return step
        stem = "PASSWORD" if element.type == "password" else "SECRET"
        free = (each for each in (stem, *(f"{stem}_{n}" for n in range(2, 99))) if each not in self._names)
        name = next((each for each in self.declared if self._names.get(each) == value), None) or next(free)
        self._declare(name, value)
        return replace(step, value=f"${{{name}}}")

    def _declare(self, name: str, value: str) -> None:
        self._names[name] = value
        self._redactor.add(value)
        self.declared += [name] * (name not in self.declared)


def check_no_secret(data: object, redactor: Redactor) -> None:
    if redactor.clean_output(data) != data:
        raise TaskError("a line holds a secret as plain text", "Undo it, and write the secret as ${NAME}.")


def new_task(name: str, start: str | None, lines: list[KeptLine], options: Options, secrets: Secrets) -> dict[str, Any]:
    draft = Draft(name, Place(), is_recording=False)
    for step in (*([Step("goto", value=start)] if start else ()), *(line.step for line in lines)):
        data = step_to_data(step)
        if step.verb == "goto" and (step.value or "").startswith(("http://", "https://")):
            data["goto"] = draft.address(data["goto"])
        draft.steps.append(step_at(Place(), data))
    used = names_used(tuple(line.step for line in lines))
    draft.secrets |= dict.fromkeys(each for each in secrets.declared if each in used)
    task = dict(draft.as_task())
    variables = {
        key: literal(str(value)) for key, value in options.vars.items() if key in used and key not in draft.secrets
    }
    task |= {"vars": {**variables, **task.get("vars", {})}, "browser": dict(options.browser)}
    return {key: task[key] for key in ("name", "start", "vars", "secrets", "browser", "steps") if task.get(key)}


def save_new_task(task: Mapping[str, Any], path: Path) -> None:
    is_json = path.suffix.lower() == ".json"
    write_whole(
        path, (json.dumps(task, indent=2, ensure_ascii=False) + "\n" if is_json else task_as_yaml(task)).encode()
    )
