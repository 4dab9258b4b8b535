"""The MCP tools with which an assistant writes a task: a look at a page, and a shell that stays open."""

from __future__ import annotations

import asyncio
import io
import itertools
import json
import tempfile
from collections.abc import Coroutine
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import anyio
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from unstuck.core.errors import UnstuckError
from unstuck.core.incident import Result
from unstuck.core.ports import Question
from unstuck.options import Options
from unstuck.terminal import Terminal

T = TypeVar("T")
_MOST_SESSIONS = 4
# Seconds without a line after which a session closes its browser.
_IDLE = 1800


async def shielded(work: Coroutine[Any, Any, T]) -> T:
    """Unshielded, the SDK would also cancel a run's clean-up, and leave the browser running."""
    running = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(running)
    except UnstuckError as error:
        raise ToolError(str(error)) from None
    finally:
        if running.cancel():
            with anyio.CancelScope(shield=True):
                await asyncio.wait([running])


class _RemoteShell:
    """The operator of one shell. Each tool call gives it a line, and gets what was printed up to the next prompt."""

    is_finished = False

    def __init__(self, source: str | None, at: str | None, options: Options, *, dry_run: bool | None) -> None:
        from unstuck.job.rehearsal import prepare_rehearsal, rehearse

        self._lines, self._is_asking, self._output = asyncio.Queue[str | None](), asyncio.Event(), io.StringIO()
        self._question, self._turn = Question(""), asyncio.Lock()
        options = replace(options, operator=self, listeners=[Terminal(self._output, is_shell=True)])
        self.run: asyncio.Future[Result] = asyncio.ensure_future(
            rehearse(prepare_rehearsal(source, at, options, dry_run=dry_run))
        )
        self.run.add_done_callback(lambda _: self._is_asking.set())

    async def ask(self, question: Question) -> str | None:
        if question.kind == "doubt":
            # That is for a person to say.
            return None
        self._question = question
        self._is_asking.set()
        try:
            return await asyncio.wait_for(self._lines.get(), _IDLE)
        except TimeoutError:
            return None

    async def has_more(self) -> bool:
        return False

    async def say(self, *lines: str | None) -> dict[str, Any]:
        """None ends the session."""
        async with self._turn:
            await self._is_asking.wait()
            for line in () if self.run.done() else lines:
                self._is_asking.clear()
                self._lines.put_nowait(line)
                await self._is_asking.wait()
            output = self._output.getvalue()
            self._output.seek(self._output.truncate(0))
        if self.run.done() and isinstance(error := self.run.exception(), UnstuckError):
            raise ToolError(str(error))
        return {
            "output": output,
            "open": not self.run.done(),
            "prompt": None if self.run.done() else self._question.text,
        }


class Sessions:
    def __init__(self) -> None:
        self.open: dict[str, _RemoteShell] = {}
        self.numbers = itertools.count(1)

    def named(self, session: str) -> _RemoteShell:
        if session not in self.open:
            raise ToolError(f"there is no session {session}. Start one with open_session.")
        return self.open[session]

    async def close_all(self) -> None:
        for shell in self.open.values():
            shell.run.cancel()
        await asyncio.gather(*(shell.run for shell in self.open.values()), return_exceptions=True)


def add_authoring_tools(server: MCPServer, db: str) -> Sessions:
    sessions, acts = Sessions(), ToolAnnotations(destructive_hint=True, open_world_hint=True)

    @server.tool(annotations=ToolAnnotations(read_only_hint=True, open_world_hint=True), structured_output=False)
    async def inspect(
        source: str, at: str | int | None = None, find: str = "", vars: dict[str, str] | None = None
    ) -> str:
        """List a page's controls, tables and messages. Each `target` matches one alone, and can be pasted into a step.

        `source` is a URL, or a task file, which is first run with its writes held up to step `at`, or to its "end".
        Only the first rows of a long list are given. `find` keeps what has those words, or lies in their row.
        """
        from unstuck.job.rehearsal import inspect_page, is_address, prepare_rehearsal

        async def look(scratch: str) -> str:
            step = str(at) if at else None if is_address(source) else "1"
            prepared = prepare_rehearsal(source, step, Options(vars or {}, db, home=Path(scratch)), dry_run=None)
            listing, problem = await inspect_page(prepared, find, is_whole=False)
            if not listing:
                raise ToolError(problem)
            about = {"title": listing.title, "url": listing.url, "rows_left_out": listing.rows_left_out}
            return json.dumps({**about, "problem": problem or None, "controls": listing.offers})

        with tempfile.TemporaryDirectory(prefix="unstuck-") as scratch:
            return await shielded(look(scratch))

    @server.tool(annotations=acts, structured_output=False)
    async def open_session(
        source: str | None = None, at: str | int | None = None, vars: dict[str, str] | None = None, dry_run: bool = True
    ) -> str:
        """Open a browser at a URL, or at step `at` of a task file, in which session_step tries one step at a time.

        Writes other than a login's are held, unless dry_run is false or the line `hold off` is given.
        """
        sessions.open = {name: shell for name, shell in sessions.open.items() if not shell.run.done()}
        if len(sessions.open) >= _MOST_SESSIONS:
            raise ToolError(
                f"{_MOST_SESSIONS} sessions are open. End one with close_session: {', '.join(sessions.open)}."
            )
        try:
            shell = _RemoteShell(source, str(at) if at else None, Options(vars or {}, db), dry_run=dry_run)
        except UnstuckError as error:
            raise ToolError(str(error)) from None
        sessions.open[name := str(next(sessions.numbers))] = shell
        return json.dumps({"session": name, **await shell.say()})

    @server.tool(annotations=acts, structured_output=False)
    async def session_step(session: str, line: str) -> str:
        """Run one line, and return what it changed and sent, with a proposed `expect`. Lines that work are kept.

        Steps: `click: Save`, `click: {text: Edit, in: ROW}`, `fill: Name, with: Ada`, `select: Status, option: Open`,
        `check: Active`, `press: Enter`, `goto: URL`, `expect: WORDS`, `extract: rows, table: HEADER`. A password is
        `with: ${NAME}`, from the server's environment. Commands: `inspect [WORDS]`, `text`, `expect` (take the
        proposal), `undo`, `hold on|off`, `list`, `save FILE` (write the kept lines as a task), `help`.
        """
        return json.dumps(await sessions.named(session).say(line))

    @server.tool(annotations=ToolAnnotations(destructive_hint=False), structured_output=False)
    async def close_session(session: str) -> str:
        """Close a session's browser. Lines that were not saved are returned."""
        return json.dumps(await sessions.named(session).say(None))

    return sessions
