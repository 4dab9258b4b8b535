"""`unstuck mcp`: the monitoring tools, and tools that write, check and run a task, over standard input and output."""

from __future__ import annotations

import functools
import json
import threading
from collections.abc import Callable
from importlib.metadata import version

import anyio
from mcp.server import MCPServer
from mcp.types import ToolAnnotations

from unstuck.core.errors import UnstuckError
from unstuck.integrations.mcp_authoring import add_authoring_tools, shielded
from unstuck.integrations.reasoner import Reasoner
from unstuck.recovery.experiences import Experiences
from unstuck.recovery.storage.store import Store

_READ_ONLY_TOOLS = ("detect_loop", "retrieve_similar_cases", "get_monitoring_status")
_STATEFUL_TOOLS = (
    "start_monitoring",
    "process_trace_update",
    "store_experience",
    "configure_detection",
    "stop_monitoring",
    "reset_engine",
)
_INSTRUCTIONS = (
    "To write a browser job that then runs with no model: open_session, session_step for each step, then the line "
    "`save FILE`, and run_task with dry_run. To have your own actions watched for loops: call start_monitoring, then "
    "process_trace_update after each action, and change course when it asks you to."
)


def serve(db: str) -> None:
    server = MCPServer("unstuck", instructions=_INSTRUCTIONS, version=version("unstuck"))
    reasoner = Reasoner(Experiences(Store(db)))
    lock = threading.Lock()

    def serialised(tool: Callable[..., str]) -> Callable[..., str]:
        """Serialise calls: the SDK runs tools in threads, and they share one connection and one monitor."""

        @functools.wraps(tool)
        def locked(**arguments: object) -> str:
            with lock:
                return tool(**arguments)

        return locked

    for name in (*_READ_ONLY_TOOLS, *_STATEFUL_TOOLS):
        hints = ToolAnnotations(
            read_only_hint=name in _READ_ONLY_TOOLS, destructive_hint=name == "reset_engine", open_world_hint=False
        )
        server.add_tool(serialised(getattr(reasoner, name)), annotations=hints, structured_output=False)

    @server.tool(annotations=ToolAnnotations(read_only_hint=True), structured_output=False)
    def check_task(path: str, vars: dict[str, str] | None = None) -> str:
        """Find the mistakes in a task file, without a browser."""
        from unstuck.tasks import check, loader

        try:
            return json.dumps(
                {"ok": True, "warnings": check.check_task(loader.load_task(path), vars or {}, strict_names=False)}
            )
        except UnstuckError as error:
            return json.dumps({"ok": False, "place": error.place, "cause": error.cause, "mend": error.fix})

    @server.tool(annotations=ToolAnnotations(destructive_hint=True, open_world_hint=True), structured_output=False)
    async def run_task(
        path: str, vars: dict[str, str] | None = None, resume: bool = False, dry_run: bool = False
    ) -> str:
        """Run a task file in a headless browser and return its result. A write in doubt is left for a person.

        With dry_run, every write but the login's is held, and listed under `writes`.
        """
        from unstuck.api import arun

        return json.dumps((await shielded(arun(path, vars, db=db, resume=resume, dry_run=dry_run))).to_dict())

    sessions = add_authoring_tools(server, db)

    async def main() -> None:
        try:
            await server.run_stdio_async()
        finally:
            await sessions.close_all()

    anyio.run(main)
