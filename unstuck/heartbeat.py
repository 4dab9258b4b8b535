"""Sends heartbeats to the watchdog process while a run makes progress, and restarts the watchdog if it dies."""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Mapping
from typing import Any

from unstuck.core.policy import Policy
from unstuck.core.ports import Listener
from unstuck.options import Options
from unstuck.tasks.grammar import verb_of_event


class Liveness:
    """A listener that tracks whether a run is still producing events."""

    def __init__(self, policy: Policy) -> None:
        self._timeout = policy.longest_retry_after + max(policy.watchdog, 1)
        self._last_event_at, self._may_be_silent = time.monotonic(), False

    def __call__(self, event: Mapping[str, Any]) -> None:
        self._last_event_at = time.monotonic()
        # A question or a long-running step may be silent for any length of time.
        if event["type"] in ("question", "answered", "began", "step"):
            is_long_step = event["type"] == "began" and verb_of_event(event).long_running
            self._may_be_silent = event["type"] == "question" or is_long_step

    @property
    def is_alive(self) -> bool:
        return self._may_be_silent or time.monotonic() - self._last_event_at < self._timeout


class Heartbeat:
    def __init__(self, options: Options, policy: Policy, *, as_json: bool) -> None:
        self._options, self._policy, self._json = options, policy, as_json
        self._runs: dict[str, Liveness] = {}
        self._watchdog: subprocess.Popen[bytes] | None = None

    def listener(self) -> Listener:
        """Return a listener for one job's events."""
        liveness, folder = Liveness(self._policy), ""

        def listen(event: Mapping[str, Any]) -> None:
            nonlocal folder
            liveness(event)
            if event["type"] == "started":
                self._runs[folder := str((self._options.home / "runs" / event["run"]).absolute())] = liveness
            elif event["type"] == "ended":
                self._runs.pop(folder, None)
            else:
                return
            self._beat()

        return listen

    @contextlib.asynccontextmanager
    async def watched(self) -> AsyncIterator[None]:
        beating = asyncio.create_task(self._keep_beating())
        try:
            yield
        finally:
            beating.cancel()
            if self._watchdog:
                self._watchdog.kill()
                self._watchdog.wait()

    async def _keep_beating(self) -> None:
        while self._policy.watchdog:
            if not self._runs or any(each.is_alive for each in self._runs.values()):
                self._beat()
            await asyncio.sleep(1)

    def _beat(self) -> None:
        if not self._policy.watchdog:
            return
        if not self._watchdog or self._watchdog.poll() is not None:
            if self._watchdog:
                print("     The watchdog died and is being restarted.", file=sys.stderr, flush=True)
            command = [sys.executable, "-P", "-m", "unstuck.watchdog", str(os.getpid())]
            self._watchdog = subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0)
        beat = {
            "folders": list(self._runs),
            "db": str(self._options.db),
            "within": self._policy.watchdog,
            "json": self._json,
        }
        with contextlib.suppress(OSError):
            assert self._watchdog.stdin
            self._watchdog.stdin.write(json.dumps(beat).encode() + b"\n")
