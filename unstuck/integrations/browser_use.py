"""A hook for browser-use: `await agent.run(on_step_end=Hook())`."""

from __future__ import annotations

from typing import Any

from unstuck.integrations.monitor import Alert, Monitor
from unstuck.integrations.traces import Step, history_action, history_page


class Hook:
    """Feeds a monitor, gives each alert's advice to the agent's model, and stops it after `stop_after` alerts."""

    def __init__(self, monitor: Monitor | None = None, *, stop_after: int | None = 3) -> None:
        self.monitor, self._stop_after = monitor, stop_after
        self.alerts: list[Alert] = []
        self.stopped = False
        self._seen = 0
        self._waiting: Step | None = None

    async def __call__(self, agent: Any) -> None:
        """A step is judged one step late, by the page that the agent read next: that costs no call to the browser."""
        self.monitor = self.monitor or Monitor(goal=agent.task)
        history, self._seen = agent.history.history[self._seen :], len(agent.history.history)
        for item in (each.model_dump(sensitive_data=agent.sensitive_data) for each in history):
            step, self._waiting = self._waiting, history_action(item)
            if step and (alert := self.monitor.observe(**step, **history_page(item))) and not agent.history.is_done():
                self._act_on(alert, agent)

    def _act_on(self, alert: Alert, agent: Any) -> None:
        from browser_use import ActionResult

        self.alerts.append(alert)
        # The page's own words stay out of what the model is told.
        advice = ActionResult(
            long_term_memory=f"A monitor finds that you are stuck: {alert.evidence[0]}. {alert.advice}"
        )
        agent.state.last_result = [*(agent.state.last_result or []), advice]
        if self._stop_after is not None and len(self.alerts) >= self._stop_after:
            self.stopped = True
            agent.stop()
