"""The table of verbs that steer a run. A file in `engine/control/` registers itself under its own name."""

from __future__ import annotations

from unstuck.core.registry import discover
from unstuck.engine import control
from unstuck.engine.interpreter import ControlVerb

CONTROL_VERBS: dict[str, ControlVerb] = discover(control, "VERB")
