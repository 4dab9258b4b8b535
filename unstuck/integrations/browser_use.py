"""A hook for browser-use: `await agent.run(on_step_end=Hook())`."""

from __future__ import annotations

from typing import Any

from unstuck.core.redaction import Redactor
from unstuck.integrations.monitor import Alert, Monitor
from unstuck.integrations.traces import Step, history_action, history_page


class Hook:
    """Watches a browser-use agent, and adds advice to its next prompt when it is stuck.

    Pass it to `Agent.run` as `on_step_end`. Use one hook for each run.

    Args:
        monitor: The monitor to report steps to. By default one is created, with the agent's task as its goal.
        stop_after: Stop the agent at this many alerts. `None` never stops it.

    Attributes:
        alerts: The alerts raised so far, oldest first.
        stopped: Whether the hook stopped the agent.
        monitor: The monitor in use. Unless one was given, it is `None` until the first step.

    Example:
        ```python
        from unstuck.agents.browser_use import Hook

        hook = Hook(stop_after=3)
        await agent.run(on_step_end=hook)
        print(hook.alerts, hook.stopped)
        ```
    """

    def __init__(self, monitor: Monitor | None = None, *, stop_after: int | None = 3) -> None:
        self.monitor, self._stop_after = monitor, stop_after
        self.alerts: list[Alert] = []
        self.stopped = False
        self._seen: int | None = None
        self._advice = ""
        self._waiting: Step | None = None

    async def __call__(self, agent: Any) -> None:
        """Report the agent's new steps to the monitor. browser-use calls this after each step.

        Each step is checked one step late, against the page that the agent read next, to avoid a browser call.

        Args:
            agent: The running `browser_use.Agent`.
        """
        redactor, history = _redactor_for(agent.sensitive_data), agent.history.history
        self.monitor = self.monitor or Monitor(goal=redactor.clean(agent.task))
        # An agent that is given a further task keeps the history of its earlier runs.
        new, self._seen = history[-1 if self._seen is None else self._seen :], len(history)
        # browser-use masks only what was typed, and leaves secrets in addresses, errors and the page's text.
        for item in (redactor.clean(each.model_dump(sensitive_data=agent.sensitive_data)) for each in new):
            step, self._waiting = self._waiting, history_action(item)
            if step and (alert := self.monitor.observe(**step, **history_page(item))) and not agent.history.is_done():
                self._act_on(alert, agent)
        self._give_advice(agent)

    def _act_on(self, alert: Alert, agent: Any) -> None:
        self.alerts.append(alert)
        # Keep page text out of the advice, so that a page cannot inject instructions through it.
        self._advice = f"A monitor finds that you are stuck: {alert.evidence[0]}. {alert.advice}"
        if self._stop_after is not None and len(self.alerts) >= self._stop_after:
            self.stopped = True
            agent.stop()

    def _give_advice(self, agent: Any) -> None:
        """browser-use drops the results of a step in which the model gave no answer, so advice waits for one."""
        if self._advice and agent.state.last_model_output is not None and not agent.history.is_done():
            from browser_use import ActionResult

            agent.state.last_result = [*(agent.state.last_result or []), ActionResult(long_term_memory=self._advice)]
            self._advice = ""


def _redactor_for(sensitive_data: dict[str, str | dict[str, str]] | None) -> Redactor:
    """An entry is a secret, or the secrets of one domain."""
    redactor = Redactor()
    for entry in (sensitive_data or {}).values():
        for secret in entry.values() if isinstance(entry, dict) else [entry]:
            redactor.add(secret or "")
    return redactor
