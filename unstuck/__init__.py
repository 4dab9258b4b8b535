"""A self-correcting browser automation agent."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from unstuck.api import arun, run
    from unstuck.core.errors import SetupError, TaskError, UnstuckError
    from unstuck.core.incident import Incident, Result
    from unstuck.integrations.monitor import Alert, Monitor
    from unstuck.scripts.entry import guard

__all__ = ["Alert", "Incident", "Monitor", "Result", "SetupError", "TaskError", "UnstuckError", "arun", "guard", "run"]
_MODULES = {
    "arun": "api",
    "run": "api",
    "guard": "scripts.entry",
    "Alert": "integrations.monitor",
    "Monitor": "integrations.monitor",
    "Incident": "core.incident",
    "Result": "core.incident",
    "SetupError": "core.errors",
    "TaskError": "core.errors",
    "UnstuckError": "core.errors",
}


def __getattr__(name: str) -> Any:
    """Import public names lazily, so that the CLI starts quickly."""
    if name not in _MODULES:
        raise AttributeError(f"module 'unstuck' has no attribute {name!r}")
    return getattr(import_module(f"unstuck.{_MODULES[name]}"), name)
