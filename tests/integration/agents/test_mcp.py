import asyncio
import json
import os

from mcp import ClientSession, StdioServerParameters, stdio_client

from fixtures.site import Site

ARGUMENTS = {
    "start_monitoring": (["goal"], ["initial_beliefs"]),
    "process_trace_update": (["last_action", "goal"], ["current_context", "window_size"]),
    "detect_loop": (["goal"], ["current_context", "detection_method"]),
    "store_experience": (["problem_description", "solution", "outcome"], []),
    "retrieve_similar_cases": (["problem_description"], ["max_results"]),
    "configure_detection": ([], ["progress_indicators", "min_actions_for_detection", "repetition_threshold"]),
    **dict.fromkeys(["stop_monitoring", "get_monitoring_status", "reset_engine"], ([], [])),
}


def converse(unstuck, talk):
    async def main():
        server = StdioServerParameters(command=unstuck.program, args=["mcp"], cwd=unstuck.folder, env=dict(os.environ))
        async with stdio_client(server) as streams, ClientSession(*streams) as session:
            await session.initialize()

            async def call(name, **arguments):
                text = (await session.call_tool(name, arguments)).content[0].text
                return json.loads(text) if text[0] in "{[" else text

            await talk(call, session)

    asyncio.run(main())


def test_monitoring(unstuck):
    async def talk(call, session):
        schemas = {tool.name: tool.input_schema for tool in (await session.list_tools()).tools}
        for name, (required, optional) in ARGUMENTS.items():
            assert set(schemas[name].get("required", [])) == set(required)
            assert set(optional) <= set(schemas[name]["properties"])

        async def interventions(actions):
            await call("start_monitoring", goal="Find the price", initial_beliefs=["I must scroll to it"])
            return [
                await call("process_trace_update", last_action=each, current_context="shop", goal="g")
                for each in actions
            ]

        assert await call("process_trace_update", last_action="a", goal="g") == {"intervention_required": False}
        assert not any(
            reply["intervention_required"] for reply in await interventions(map("step_{}".format, range(12)))
        )
        assert (await interventions(["up", "down"] * 4))[-1]["intervention_required"]
        *earlier, last = await interventions(["scroll_down"] * 5)
        assert not any(reply["loop_detected"]["detected"] for reply in earlier)
        assert last["loop_detected"]["type"] == "action_repetition" and last["beliefs_to_doubt"]
        assert (await call("detect_loop", goal="g", detection_method="pattern"))["detected"]
        status = {"is_monitoring": True, "current_goal": "g", "intervention_count": 1, "trace_length": 5}
        assert await call("get_monitoring_status") == status
        assert "Total interventions: 1" in await call("stop_monitoring")
        await call("configure_detection", progress_indicators=["scroll"])
        assert not (await interventions(["scroll_down"] * 9))[-1]["intervention_required"]
        await call("reset_engine")
        assert (await call("get_monitoring_status"))["trace_length"] == 0
        assert (await session.call_tool("detect_loop", {"goal": "g", "detection_method": "tea leaves"})).is_error
        await call(
            "store_experience", problem_description="Cookie banner blocks the button", solution="Decline", outcome=True
        )
        await call("store_experience", problem_description="Upload is too large", solution="Compress", outcome=False)

    async def later(call, session):
        (case,) = await call("retrieve_similar_cases", problem_description="button blocked by a banner")
        assert (case["solution"], case["outcome"]) == ("Decline", True)
        together = ({"problem_description": f"p{n}", "solution": "s", "outcome": True} for n in range(30))
        replies = await asyncio.gather(*(session.call_tool("store_experience", each) for each in together))
        assert not any(reply.is_error for reply in replies)

    converse(unstuck, talk)
    converse(unstuck, later)


def test_checking_and_running_a_task(unstuck):
    async def talk(call, session):
        slip = await call("check_task", path=unstuck.write(site, "[{clik: Save}]"))
        assert (slip["ok"], slip["place"]) == (False, "task.yaml:2")
        assert "click" in await call("run_task", path="task.yaml")
        assert (await call("run_task", path=unstuck.write(site, "[{click: Save}]")))["status"] == "passed"

    with Site({"/": "<button onclick=\"send('save','Saved')\">Save</button>"}) as site:
        converse(unstuck, talk)
    assert site.writes == [{"to": "save"}]


def test_an_assistant_writes_a_task_that_then_runs_by_itself(unstuck):
    async def talk(call, session):
        (control,) = (await call("inspect", source=site.url))["controls"]
        name = (await call("open_session", source=site.url))["session"]
        assert "held" in (await call("session_step", session=name, line=control["step"]))["output"]
        assert site.writes == []
        for line in ("undo", "hold off", control["step"], "expect", "save job.yaml"):
            assert (await call("session_step", session=name, line=line))["open"]
        assert not (await call("close_session", session=name))["open"]
        assert (await session.call_tool("session_step", {"session": "9", "line": "help"})).is_error
        assert [each["fate"] for each in (await call("run_task", path="job.yaml", dry_run=True))["writes"]] == ["held"]
        await call("open_session", source="job.yaml", at=1)

    with Site({"/": "<button onclick=\"send('save','Saved')\">Save</button>"}) as site:
        converse(unstuck, talk)
        assert "expect: Saved" in (unstuck.folder / "job.yaml").read_text()
        assert unstuck("run", "job.yaml").returncode == 0
    assert site.writes == [{"to": "save"}] * 2
