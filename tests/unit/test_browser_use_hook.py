"""The hook beside a stand-in for browser-use's agent. tests/integration/agents runs it with the real one."""

import asyncio
import sys
from types import SimpleNamespace

import pytest

from unstuck.integrations.browser_use import Hook

SECRET = "tide-pool-7"
STEP = {
    "model_output": {"action": [{"click": {"index": 1}}]},
    "result": [],
    "state": {"url": "http://shop/", "interacted_element": [{"ax_name": f"Continue as {SECRET}"}]},
    "state_message": "<browser_state>Basket</browser_state>",
}
ITEM = SimpleNamespace(model_dump=lambda **_: STEP)


@pytest.fixture
def agent(monkeypatch):
    monkeypatch.setitem(sys.modules, "browser_use", SimpleNamespace(ActionResult=dict))
    history = SimpleNamespace(history=[], is_done=lambda: False)
    return SimpleNamespace(task="Pay", sensitive_data={"shop": {"key": SECRET}}, history=history)


def step(agent, hook, model_output="an answer"):
    agent.history.history.append(ITEM)
    agent.state = SimpleNamespace(last_result=[], last_model_output=model_output)
    asyncio.run(hook(agent))
    return agent.state.last_result


def until_alert(agent, **more):
    hook = Hook()
    assert any(step(agent, hook, **more) or hook.alerts for _ in range(20))
    return hook


def test_sensitive_data_stays_out_of_alerts(agent):
    assert "Continue as •••" in str(until_alert(agent).alerts[0])


def test_the_steps_of_an_earlier_run_are_not_judged(agent):
    agent.history.history += [ITEM] * 12
    assert not step(agent, hook := Hook(stop_after=None)) and not hook.alerts


def test_advice_waits_for_a_step_whose_results_reach_the_model(agent):
    hook = until_alert(agent, model_output=None)
    assert "you are stuck" in step(agent, hook)[0]["long_term_memory"]
