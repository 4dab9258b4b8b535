"""A worker's JSON Lines logs and Prometheus metrics."""

from __future__ import annotations

import json
import logging
import time
from collections.abc import Mapping
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, start_http_server

from unstuck.core.errors import SetupError
from unstuck.core.ports import Listener

log = logging.getLogger("unstuck")
_LOGGED = {
    "started": ("task",),
    "step": ("step", "action", "status", "seconds"),
    "tried": ("step", "strategy", "worked"),
    "note": ("text",),
    "ended": ("status", "reason", "in_doubt"),
}


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(record.created))
        line = {"time": when, "level": record.levelname.lower(), "logger": record.name, "event": record.getMessage()}
        error = {"error": str(record.exc_info[1])} if record.exc_info else {}
        return json.dumps(line | getattr(record, "facts", {}) | error)


class WorkerMetrics:
    def __init__(self) -> None:
        registry = self._registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._running = Gauge("unstuck_attempts_running", "Attempts that have a browser.", registry=registry)
        self._ended = Counter("unstuck_attempts", "Attempts that ended.", ["status"], registry=registry)
        self._resumed = Counter("unstuck_takeovers", "Attempts that followed one that was lost.", registry=registry)
        self._incidents = Counter("unstuck_incidents", "Incidents.", ["cause", "resolved"], registry=registry)
        self._doubts = Counter("unstuck_writes_in_doubt", "Writes in doubt at an attempt's end.", registry=registry)
        buckets = (1, 2, 5, 10, 30, 60, 180, 600, 3600)
        self._seconds = Histogram("unstuck_attempt_seconds", "Their length.", buckets=buckets, registry=registry)

    def serve(self, address: str) -> None:
        host, _, port = address.rpartition(":")
        try:
            start_http_server(int(port), host or "127.0.0.1", self._registry)
        except (OSError, ValueError, OverflowError) as error:
            raise SetupError(
                f"cannot listen on {address}: {error}", "Give a free PORT, or HOST:PORT.", "--metrics"
            ) from None

    def listener(self, job: str, attempt: int) -> Listener:
        about: dict[str, Any] = {"job": job, "attempt": attempt}

        def listen(event: Mapping[str, Any]) -> None:
            kind = event["type"]
            facts = {name: event[name] for name in _LOGGED.get(kind, ())}
            if kind == "started":
                about["run"] = event["run"]
                self._running.inc()
                self._resumed.inc(attempt > 1)
            elif kind == "closed":
                facts = {name: event["incident"][name] for name in ("step", "cause", "resolved", "explanation")}
                self._incidents.labels(facts["cause"], str(facts["resolved"]).lower()).inc()
            elif kind == "ended":
                self._running.dec()
                self._ended.labels(event["status"]).inc()
                self._doubts.inc(len(event["in_doubt"]))
                self._seconds.observe(event["at"])
            if facts:
                log.info("incident" if kind == "closed" else kind, extra={"facts": about | facts})

        return listen
