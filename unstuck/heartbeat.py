"""The run's side of the watchdog: it beats while it gets somewhere, and notices if its watchdog dies."""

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


class Pulse:
    """Whether one run is getting somewhere, by its record."""

    def __init__(self, policy: Policy) -> None:
        self._longest_silence = policy.longest_retry_after + max(policy.watchdog, 1)
        self._stirred, self._resting = time.monotonic(), False

    def __call__(self, event: Mapping[str, Any]) -> None:
        self._stirred = time.monotonic()
        # These may rightly be silent for any time.
        if event["type"] in ("question", "answered", "began", "step"):
            action = event.get("action", "") if event["type"] == "began" else ""
            self._resting = event["type"] == "question" or action.startswith(
                ("wait", "download", "extract", "script", "do ")
            )

    @property
    def is_alive(self) -> bool:
        return self._resting or time.monotonic() - self._stirred < self._longest_silence


class Heartbeat:
    def __init__(self, options: Options, policy: Policy, *, as_json: bool) -> None:
        self._options, self._policy, self._json = options, policy, as_json
        self._pulses: dict[str, Pulse] = {}
        self._dog: subprocess.Popen[bytes] | None = None

    def listener(self) -> Listener:
        """For one job."""
        pulse, folder = Pulse(self._policy), ""

        def listen(event: Mapping[str, Any]) -> None:
            nonlocal folder
            pulse(event)
            if event["type"] == "started":
                self._pulses[folder := str((self._options.home / "runs" / event["run"]).absolute())] = pulse
            elif event["type"] == "ended":
                self._pulses.pop(folder, None)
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
            if self._dog:
                self._dog.kill()
                self._dog.wait()

    async def _keep_beating(self) -> None:
        while self._policy.watchdog:
            if not self._pulses or any(each.is_alive for each in self._pulses.values()):
                self._beat()
            await asyncio.sleep(1)

    def _beat(self) -> None:
        if not self._policy.watchdog:
            return
        if not self._dog or self._dog.poll() is not None:
            if self._dog:
                print("     The watchdog died, and another is started.", file=sys.stderr, flush=True)
            command = [sys.executable, "-P", "-m", "unstuck.watchdog", str(os.getpid())]
            self._dog = subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0)
        beat = {
            "folders": list(self._pulses),
            "db": str(self._options.db),
            "within": self._policy.watchdog,
            "json": self._json,
        }
        with contextlib.suppress(OSError):
            assert self._dog.stdin
            self._dog.stdin.write(json.dumps(beat).encode() + b"\n")
