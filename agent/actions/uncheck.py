"""`uncheck`: turns off a check box or switch."""

from __future__ import annotations

from unstuck.agent.actions.check import CheckAction


class UncheckAction(CheckAction):
    wanted = False


ACTION = UncheckAction
