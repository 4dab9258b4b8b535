"""Starts Playwright's driver before the command has loaded anything, which saves a wait of a third of a second.

A script or a task gets that process only if it would have started the very same one.
"""

from __future__ import annotations

import atexit
import contextlib
import os
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from unstuck.scripts import internals

if TYPE_CHECKING:
    import asyncio

_waiting: list[EarlyDriver] = []


class EarlyDriver:
    """Once adopted, it has what Playwright uses of an `asyncio.subprocess.Process`."""

    stdin: asyncio.WriteTransport
    stdout: asyncio.StreamReader

    def __init__(self, command: Sequence[str], env: Mapping[str, str]) -> None:
        self.started_as, self.inherited = (list(command), env), _inherited()
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env)

    async def adopt(self) -> EarlyDriver:
        import asyncio

        loop, self.stdout = asyncio.get_running_loop(), asyncio.StreamReader()
        await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(self.stdout), self._process.stdout)
        self.stdin, _ = await loop.connect_write_pipe(asyncio.Protocol, self._process.stdin)
        return self

    async def communicate(self) -> None:
        await self.stdout.read()
        self._process.wait()

    def discard(self) -> None:
        with self._process:
            self._process.kill()


def start() -> None:
    # On Windows, asyncio can read only pipes that it made itself.
    if os.name == "posix":
        with contextlib.suppress(OSError):
            _waiting.append(EarlyDriver(*internals.driver_command()))
        atexit.register(_discard)
        os.register_at_fork(before=_discard)


@contextlib.contextmanager
def offered() -> Iterator[None]:
    """Around Playwright's own start of its driver."""
    import asyncio

    spawn = asyncio.create_subprocess_exec

    async def adopt_or_spawn(*command: Any, **options: Any) -> Any:
        asyncio.create_subprocess_exec = spawn
        if _waiting and options.get("stderr") == 2 and _waiting[0].started_as == (list(command), options.get("env")):
            return await _waiting.pop().adopt()
        _discard()
        return await spawn(*command, **options)

    # The swap is for the whole process, and so is the reading of its umask.
    if _waiting and threading.active_count() == 1 and _waiting[0].inherited == _inherited():
        asyncio.create_subprocess_exec = adopt_or_spawn
    else:
        _discard()
    try:
        yield
    finally:
        if asyncio.create_subprocess_exec is adopt_or_spawn:
            asyncio.create_subprocess_exec = spawn


def _inherited() -> tuple[object, ...]:
    os.umask(umask := os.umask(0o077))
    return os.getcwd(), os.geteuid(), os.getpgrp(), umask  # noqa: PTH109


def _discard() -> None:
    with contextlib.suppress(IndexError):
        _waiting.pop().discard()
