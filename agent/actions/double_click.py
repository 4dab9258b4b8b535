"""`double_click`: double-clicks the target."""

from __future__ import annotations

from unstuck.agent.actions.click import ClickAction


class DoubleClickAction(ClickAction):
    count = 2


ACTION = DoubleClickAction
