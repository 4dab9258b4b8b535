"""A stored case in words."""

from __future__ import annotations

import contextlib
from typing import Any

from unstuck.core.errors import TaskError
from unstuck.core.templates import with_references
from unstuck.metacog.abduction import knowledge
from unstuck.recovery.cases import Case
from unstuck.recovery.strategies import strategies
from unstuck.tasks.data import step_from_data


def case_row(case: Case) -> dict[str, Any]:
    cause, strategy = knowledge()[0].get(case.problem.cause), strategies().get(case.strategy)
    return {
        **case.to_row(),
        "cause_words": cause.words if cause else case.problem.cause.replace("_", " "),
        "remedy_words": strategy.words if strategy else case.strategy.replace("_", " "),
        "detail": _detail(with_references(dict(case.params))),
    }


def _detail(params: dict[str, Any]) -> str:
    with contextlib.suppress(TaskError, TypeError):
        if steps := [str(step_from_data(each)) for each in params.get("steps", ())]:
            return f"{'In place of the step' if params.get('instead') else 'First'}: {', then '.join(steps)}"
    return "; ".join(
        f"{key.replace('_', ' ')}{_value(value)}" for key, value in params.items() if value and key != "steps"
    )


def _value(value: object) -> str:
    if isinstance(value, dict):
        return _value(value.get("name") or list(value.values()))
    if isinstance(value, list):
        return " " + ", then".join(map(_value, value)).strip()
    return "" if value is True else f" {value:.1f}" if isinstance(value, float) else f' "{value}"'
