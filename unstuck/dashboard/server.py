"""Serves the live page on loopback, behind a token. It reads run records, and writes only to their inboxes."""

from __future__ import annotations

import contextlib
import hmac
import json
import os
import re
import subprocess
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route

from unstuck.core.errors import UnstuckError
from unstuck.core.files import read_json
from unstuck.core.ports import FleetQuestions, Gesture
from unstuck.dashboard import assets
from unstuck.runs import parking
from unstuck.runs.archive import Archive, StoredRun
from unstuck.runs.inbox import Inbox

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
_PICTURE = re.compile(r"[\w-]+\.jpg|failure\.png")
_MAX_ANSWER_BYTES = 100_000
_HEADERS = {"Cache-Control": "no-store", "Referrer-Policy": "same-origin", "X-Content-Type-Options": "nosniff"}


@dataclass(slots=True)
class _Resumption:
    """A process that was started to resume a parked run."""

    process: subprocess.Popen[bytes]
    job: str
    earlier_runs: set[str]
    next_run: str | None = None

    @property
    def is_running(self) -> bool:
        return self.process.poll() is None


class Dashboard:
    def __init__(self, home: Path, db: str | Path, token: str, fleet: FleetQuestions | None = None) -> None:
        self._fleet = fleet
        self._archive, self._db, self._token = Archive(home), str(db), token
        # The run that the page opens on, when the server was started by a run.
        self.own_run: str | None = None
        self.follows_own = False
        self._resumed: dict[str, _Resumption] = {}
        routes = [
            Route("/", lambda request: HTMLResponse(assets.page())),
            Route("/api/runs", self._runs),
            Route("/api/runs/{run}", self._run),
            Route("/api/runs/{run}/pictures/{name}", self._picture),
            Route("/api/runs/{run}/answer", self._answer, methods=["POST"]),
            Route("/api/fleet", self._questions, methods=["GET", "POST"]),
            Route("/api/cases", self._cases),
            Route("/api/trouble", lambda request: _json(self._archive.weak_steps())),
        ]
        guard = Middleware(BaseHTTPMiddleware, dispatch=self._guard)
        self.app = Starlette(routes=[Mount(f"/{token}", routes=routes)], middleware=[guard])

    async def _guard(self, request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        given = request.scope["path"].split("/")[1] if "/" in request.scope["path"] else ""
        # Checking the host blocks DNS rebinding, and checking the origin blocks other pages in the same browser.
        is_ours = _LOOPBACK.fullmatch(host) and origin in (f"http://{host}", None)
        if not is_ours or not hmac.compare_digest(given.encode(errors="replace"), self._token.encode()):
            return PlainTextResponse("Open the whole address that unstuck printed.", 403, _HEADERS)
        try:
            response = await call_next(request)
        except UnstuckError as error:
            response = PlainTextResponse(str(error), 409)
        response.headers.update({**_HEADERS, "Content-Security-Policy": f"{assets.policy()}; frame-ancestors 'none'"})
        return response

    def _stored(self, request: Request) -> StoredRun:
        if not (run := self._archive.get(request.path_params["run"])):
            raise HTTPException(404, "There is no such run. It may have been pruned.")
        return run

    def _runs(self, request: Request) -> Response:
        only_own = "own" in request.query_params
        runs = [] if only_own else [run.summary() for run in self._archive.runs()[:300]]
        rows = [{**each, "troubles": len(each["troubles"])} for each in runs]
        return _json({"own": self.own_run, "follows": self.follows_own, "fleet": bool(self._fleet), "runs": rows})

    def _run(self, request: Request) -> Response:
        run, start = self._stored(request), request.query_params.get("from", "0")
        # Check this before reading the trace, so that a run is never reported dead with events still unread.
        live = run.is_live
        if live:
            run.mark_watched()
        entries, offset = run.entries(int(start) if start.isascii() and start.isdigit() and len(start) < 15 else 0)
        for entry in entries:
            entry.pop("sketch", None)
        parked, resumed = run.parked, self._resumed.get(run.id)
        state = {"live": live, "parked": parked and parked["question"], "own": self.own_run}
        return _json({"entries": entries, "offset": offset, **state, **self._resume_state(run, resumed)})

    def _resume_state(self, run: StoredRun, resumed: _Resumption | None) -> dict[str, Any]:
        if not resumed:
            return {}
        exit_code = resumed.process.poll()
        if not resumed.next_run:
            new_runs = (each for each in reversed(self._archive.runs()) if each.id not in resumed.earlier_runs)
            resumed.next_run = next((each.id for each in new_runs if each.job == resumed.job), None)
        # Exit code 2 is bad input or set-up, which only the log explains.
        problem = (run.folder / "resumed.log").read_text("utf-8", "replace")[-600:] if exit_code == 2 else None
        return {"next_run": resumed.next_run, "problem": problem, "resuming": exit_code is None}

    def _picture(self, request: Request) -> Response:
        run, name = self._stored(request), request.path_params["name"]
        with contextlib.suppress(OSError):
            if _PICTURE.fullmatch(name):
                return Response(assets.picture_path(run, name).read_bytes(), media_type=assets.media_type(name))
        return Response(status_code=204)

    def _cases(self, request: Request) -> Response:
        from unstuck.recovery.cases import CaseBase
        from unstuck.recovery.storage.store import open_to_read

        with contextlib.closing(open_to_read(self._db)) as store:
            return _json([case.to_row() for case in CaseBase(store).all(500)])

    async def _questions(self, request: Request) -> Response:
        if not self._fleet:
            raise HTTPException(404, "Start `unstuck serve` with --temporal.")
        if request.method != "POST":
            return _json(await self._fleet.open())
        sent, answer = await _read_answer(request)
        await self._fleet.answer(str(sent.get("job")), [str(answer.get("text", ""))], str(sent.get("serial")))
        return _json({})

    async def _answer(self, request: Request) -> Response:
        run, (sent, answer) = self._stored(request), await _read_answer(request)
        asking = read_json(run.folder / "question.json") if run.is_live else None
        if asking and sent.get("serial") == asking["serial"]:
            Inbox(run.folder).put({"serial": asking["serial"], **answer})
        elif run.parked and "text" in answer and not ((earlier := self._resumed.get(run.id)) and earlier.is_running):
            Inbox(run.folder).take_all()
            self._resume(run, parking.leave_answers(run, [str(answer["text"])]))
        else:
            raise HTTPException(409, "That question is no longer open.")
        return _json({})

    def _resume(self, run: StoredRun, parked: dict[str, Any]) -> None:
        if not (command := parking.resume_command(parked, "--operator=web")):
            raise HTTPException(409, "The answer is kept. Run the task again as before, with --resume or resume=True.")
        earlier_runs = {each.id for each in self._archive.runs()}
        with (run.folder / "resumed.log").open("wb") as log:
            environment = {**os.environ, "UNSTUCK_HOME": parked["home"], "UNSTUCK_SERVED": "1"}
            quiet = subprocess.DEVNULL
            process = subprocess.Popen(
                command,
                cwd=parked["cwd"],
                env=environment,
                stdin=quiet,
                stdout=quiet,
                stderr=log,
                start_new_session=True,
            )
        self._resumed[run.id] = _Resumption(process, parked["job"], earlier_runs)


async def _read_answer(request: Request) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the request's JSON body, and its validated `text` or `gesture`."""
    length, is_json = (
        request.headers.get("content-length", ""),
        request.headers.get("content-type") == "application/json",
    )
    if not is_json or not length.isdigit() or int(length) > _MAX_ANSWER_BYTES:
        raise HTTPException(400, "Send a short JSON body.")
    try:
        sent = json.loads(await request.body())
        return sent, {"text": sent["text"].strip()} if "text" in sent else {"gesture": Gesture.checked(sent["gesture"])}
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise HTTPException(400, "Send a `text` or a `gesture`.") from None


def _json(data: object) -> Response:
    return Response(json.dumps(data), media_type="application/json")
