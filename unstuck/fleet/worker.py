"""A process that runs jobs from Temporal until it is stopped."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import signal
from datetime import timedelta

from temporalio.runtime import LogForwardingConfig, LoggingConfig, Runtime, TelemetryConfig
from temporalio.worker import Worker

from unstuck.agent.browser.launcher import Launcher
from unstuck.core.errors import SetupError
from unstuck.fleet.attempts import JobActivities
from unstuck.fleet.client import connect
from unstuck.fleet.metrics import JsonLines, WorkerMetrics, log
from unstuck.fleet.pacing import Pacing
from unstuck.fleet.workflow import JobWorkflow
from unstuck.job.runner import Runner
from unstuck.options import Options

_GRACE = timedelta(seconds=25)


async def work(
    address: str, queue: str, options: Options, at_once: int, per_minute: float, metrics: str | None
) -> None:
    (handler := logging.StreamHandler()).setFormatter(JsonLines())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    log.setLevel(logging.INFO)
    # Temporal's core would print its own lines, in colour, on standard output.
    forwarding = LogForwardingConfig(logging.getLogger("temporalio.core"), prepend_target_on_message=False)
    telemetry = TelemetryConfig(logging=LoggingConfig(LoggingConfig.default.filter, forwarding))
    Runtime.set_default(Runtime(telemetry=telemetry))
    runner, observer, stop = Runner(launcher := Launcher(), options.db), WorkerMetrics(), asyncio.Event()
    attempts = JobActivities(runner, options, observer)
    for number in (signal.SIGINT, signal.SIGTERM):
        with contextlib.suppress(NotImplementedError):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    try:
        client, store = await connect(address), await runner.store()
        # A worker with no browser must not take jobs.
        await launcher.release(await launcher.new_context(fresh_connections=False))
        if metrics:
            observer.serve(metrics)
        async with Worker(
            client,
            task_queue=queue,
            workflows=[JobWorkflow],
            activities=[attempts.attempt, attempts.tidy],
            max_concurrent_activities=at_once,
            interceptors=[Pacing(store, queue, per_minute)] if per_minute else [],
            max_heartbeat_throttle_interval=timedelta(seconds=4),
            graceful_shutdown_timeout=_GRACE,
            # Replaying a job's few events is faster than waiting for a dead worker's sticky queue to time out.
            max_cached_workflows=0,
            # With more, a busy worker would let workflow tasks time out.
            max_concurrent_workflow_tasks=4,
        ):
            log.info("ready", extra={"facts": {"queue": queue, "db": store.name, "workers": at_once}})
            await stop.wait()
    except RuntimeError as error:
        raise SetupError(f"Temporal said: {error}", "Check the server, and TEMPORAL_NAMESPACE.", "--temporal") from None
    finally:
        await launcher.close()
        runner.close()
