"""Run in browser-use's own environment: the small form, with a model that answers at once, three actions a call."""

import asyncio
import re
import sys

from browser_use import Agent, BrowserProfile
from browser_use.llm.views import ChatInvokeCompletion


class InstantModel:
    model = name = model_name = provider = "scripted"
    _verified_api_keys = True

    def __init__(self, rounds):
        self.names = (f"item-{n}." for n in range(rounds))

    async def ainvoke(self, messages, output_format=None, **options):
        index = {tag: int(n) for n, tag in re.findall(r"\[(\d+)\]<(\w+)", "".join(each.text for each in messages[1:]))}
        if name := next(self.names, None):
            actions = [
                {"input": {"index": index["input"], "text": name}},
                {"select_dropdown": {"index": index["select"], "text": "Large"}},
                {"click": {"index": index["button"]}},
            ]
        else:
            actions = [{"done": {"text": "Saved", "success": True}}]
        reply = {"evaluation_previous_goal": "", "memory": "", "next_goal": "", "action": actions}
        return ChatInvokeCompletion(completion=output_format.model_validate(reply), usage=None)


async def main(url, browser, rounds):
    profile = BrowserProfile(executable_path=browser, headless=True, chromium_sandbox=False, user_data_dir=None)
    plain = {"use_vision": False, "use_judge": False, "calculate_cost": False, "message_compaction": False}
    start = [{"navigate": {"url": url}}]
    agent = Agent("Save", llm=InstantModel(int(rounds)), browser_profile=profile, initial_actions=start, **plain)
    await agent.run(max_steps=int(rounds) + 2)


asyncio.run(main(*sys.argv[1:]))
