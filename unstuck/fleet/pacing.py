"""`worker --rate`. Temporal's own limit allows bursts, so the workers take turns through their database."""

from __future__ import annotations

import asyncio
import time
from typing import Any

from temporalio import activity
from temporalio.worker import ActivityInboundInterceptor, ExecuteActivityInput, Interceptor

from unstuck.fleet.workflow import ATTEMPT
from unstuck.recovery.storage.lease import take_turn
from unstuck.recovery.storage.store import Store

_LONGEST_SLEEP = 2.0


class Pacing(Interceptor):
    def __init__(self, store: Store, queue: str, per_minute: float) -> None:
        self._store, self._queue, self._gap = store, queue, 60 / per_minute

    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        return _Paced(next, self)

    async def wait_for_turn(self) -> None:
        while early := take_turn(self._store, self._queue, time.time(), self._gap):
            activity.heartbeat()
            await asyncio.sleep(min(early, _LONGEST_SLEEP))


class _Paced(ActivityInboundInterceptor):
    def __init__(self, next: ActivityInboundInterceptor, pacing: Pacing) -> None:
        super().__init__(next)
        self._pacing = pacing

    async def execute_activity(self, input: ExecuteActivityInput) -> Any:
        if activity.info().activity_type == ATTEMPT:
            await self._pacing.wait_for_turn()
        return await super().execute_activity(input)
