"""Starts the dashboard's server: beside a run, or on its own for `unstuck serve`."""

from __future__ import annotations

import contextlib
import os
import secrets
import socket
import threading
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import uvicorn
from filelock import FileLock, Timeout

from unstuck.core.errors import SetupError
from unstuck.core.files import read_json, write_json
from unstuck.core.ports import FleetQuestions
from unstuck.dashboard.server import Dashboard
from unstuck.options import Options
from unstuck.runs.archive import Archive

# Seconds in which an open page takes the ended run's pictures.
_LAST_POLL = 4


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise SetupError(f"cannot listen on port {port}: {error}", "Give another --port, or 0 for any.") from None


def _server(dashboard: Dashboard) -> uvicorn.Server:
    config = uvicorn.Config(
        dashboard.app, log_config=None, log_level="critical", lifespan="off", ws="none", timeout_graceful_shutdown=1
    )
    return uvicorn.Server(config)


def _serve_lock(home: Path) -> FileLock:
    return FileLock(home / "serve.lock", timeout=0)


def served_address(home: Path) -> str:
    """The address of the `unstuck serve` that is running for this folder, if one is."""
    try:
        with _serve_lock(home):
            return ""
    except Timeout:
        return str((read_json(home / "serve.json") or {}).get("address", ""))
    except OSError:
        return ""


def serve(home: Path, db: str, port: int, fleet: FleetQuestions | None = None) -> None:
    """Serve until interrupted. The token is reused, so that links sent earlier still work after a restart."""
    if address := served_address(home):
        raise SetupError(f"this folder is being served already, at {address}", "Open that, or stop it first.")
    token = str((read_json(home / "serve.json") or {}).get("token") or secrets.token_urlsafe(24))
    with _listen(port) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/{token}/"
        try:
            write_json(home / "serve.json", {"token": token, "address": address})
        except OSError as error:
            raise SetupError(
                f"cannot write here: {error.strerror}", "Set UNSTUCK_HOME to a writable folder.", home
            ) from None
        with _serve_lock(home), contextlib.suppress(KeyboardInterrupt):
            print(f"Inbox and runs: {address}", flush=True)
            _server(Dashboard(home, db, token, fleet)).run([listener])


@contextlib.contextmanager
def serve_during_run(options: Options) -> Iterator[tuple[Options, str]]:
    """Serve a page that follows this process's runs. Yield the options, with a link for webhooks, and its URL."""
    served = served_address(options.home)
    if served and os.environ.get("UNSTUCK_SERVED"):
        yield replace(options, link=served), ""
        return
    token = secrets.token_urlsafe(24)
    dashboard = Dashboard(options.home, options.db, token)
    dashboard.follows_own = True

    def follow(event: Mapping[str, Any]) -> None:
        if event["type"] == "started":
            dashboard.own_run = event["run"]

    server = _server(dashboard)
    with _listen(0) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/{token}/"
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield replace(options, link=served or address, listeners=[follow, *options.listeners]), address
            last = Archive(options.home).get(dashboard.own_run or "")
            if last and last.is_watched:
                dashboard.handed_over.wait(_LAST_POLL)
        finally:
            server.should_exit = server.force_exit = True
            thread.join(1)
