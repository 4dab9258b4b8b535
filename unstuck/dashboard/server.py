"""Serves the live page on loopback, behind a token. It reads run records, and takes answers."""

from __future__ import annotations

import contextlib
import hmac
import json
import re
import threading
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route

from unstuck.core.errors import UnstuckError
from unstuck.core.files import read_json
from unstuck.core.ports import FleetQuestions, Gesture
from unstuck.dashboard import assets, overview
from unstuck.dashboard.case_words import case_row
from unstuck.dashboard.report import pictures_of
from unstuck.dashboard.resuming import Resumer
from unstuck.dashboard.waiting import Waiting, runs_in_doubt
from unstuck.recovery.cases import CaseBase
from unstuck.recovery.storage.settling import Doubt
from unstuck.recovery.storage.store import open_to_read
from unstuck.runs.answers import answer_live
from unstuck.runs.archive import Archive, StoredRun
from unstuck.runs.inbox import Inbox

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
_PICTURE = re.compile(r"[\w-]+\.jpg|failure\.png")
_MAX_ANSWER_BYTES = 100_000
_HEADERS = {"Cache-Control": "no-store", "Referrer-Policy": "same-origin", "X-Content-Type-Options": "nosniff"}


class Dashboard:
    def __init__(self, home: Path, db: str | Path, token: str, fleet: FleetQuestions | None = None) -> None:
        self._fleet = fleet
        self._archive, self._db, self._token = Archive(home), str(db), token
        # The run that the page opens on, when the server was started by a run.
        self.own_run: str | None = None
        self.follows_own = False
        # Set when a page has taken all of a run's pictures, and no longer needs this server.
        self.handed_over = threading.Event()
        self._waiting, self._resumer = Waiting(self._archive, self._db), Resumer(self._archive)
        routes = [
            Route("/", lambda request: HTMLResponse(assets.page())),
            Route("/api/runs", self._runs),
            Route("/api/runs/{run}", self._run),
            Route("/api/runs/{run}/pictures/{name}", self._picture),
            Route("/api/runs/{run}/pictures", self._pictures),
            Route("/api/runs/{run}/drawings/{name}", self._drawing),
            Route("/api/runs/{run}/controls", self._controls),
            Route("/api/runs/{run}/outcome", self._outcome),
            Route("/api/runs/{run}/finish", self._finish, methods=["POST"]),
            Route("/api/jobs", self._jobs),
            Route("/api/job", self._job),
            Route("/api/inbox", self._inbox),
            Route("/api/inbox/settle", self._settle, methods=["POST"]),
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

    def _overview(self) -> tuple[list[overview.Summary], list[Doubt]]:
        runs = [run.summary() for run in self._archive.runs()]
        doubts = self._waiting.doubts(runs)
        return overview.with_outcomes(runs, runs_in_doubt(doubts, runs)), doubts

    def _runs(self, request: Request) -> Response:
        query, about = (
            request.query_params,
            {"own": self.own_run, "follows": self.follows_own, "fleet": bool(self._fleet)},
        )
        runs, pages = overview.paged([] if "own" in query else overview.matching(self._overview()[0], query), query)
        return _json({**about, "runs": [overview.as_row(each) for each in runs], **pages})

    def _jobs(self, request: Request) -> Response:
        query = request.query_params
        jobs, pages = overview.paged(overview.by_job(overview.matching(self._overview()[0], query)), query, 20)
        return _json({"jobs": jobs, **pages})

    def _job(self, request: Request) -> Response:
        task, runs = request.query_params.get("task", ""), self._overview()[0]
        own, items = overview.matching(runs, {"task": task}), self._waiting.items_of(task, runs)
        counts = Counter(item["status"] for item in items)
        nights = [overview.as_row(each) for each in own if not each["mode"]][:90]
        return _json(
            {
                "nights": nights,
                "items": items[:200],
                "counts": counts,
                **overview.writes_and_warnings(self._archive, own),
            }
        )

    def _inbox(self, request: Request) -> Response:
        cards, pages = overview.paged(self._waiting.cards(*self._overview()), request.query_params, 20)
        runs = ((card, self._archive.get(card["run"] or "")) for card in cards)
        return _json({"cards": [card | (self._resumer.state(run) if run else {}) for card, run in runs], **pages})

    async def _settle(self, request: Request) -> Response:
        sent, answer = await _read_answer(request)
        word = str(answer.get("text")).lower()
        await run_in_threadpool(lambda: self._waiting.settle(self._overview()[0], str(sent.get("id")), word))
        return _json({})

    def _run(self, request: Request) -> Response:
        run, start = self._stored(request), request.query_params.get("from", "0")
        # Check this before reading the trace, so that a run is never reported dead with events still unread.
        live = run.is_live
        if live:
            run.mark_watched()
        entries, offset = run.entries(int(start) if start.isascii() and start.isdigit() and len(start) < 15 else 0)
        for entry in entries:
            entry.pop("sketch", None)
        parked = run.parked
        state = {"live": live, "parked": parked and parked["question"], "own": self.own_run}
        return _json({"entries": entries, "offset": offset, **state, **self._resumer.state(run)})

    def _outcome(self, request: Request) -> Response:
        """What has become of a run that stopped."""
        run, (runs, doubts) = self._stored(request), self._overview()
        summary = next((each for each in runs if each["run"] == run.id), {})
        outcome = {name: summary.get(name) for name in ("status", "finished_by", "settled")}
        return _json({**outcome, "in_inbox": any(card["run"] == run.id for card in self._waiting.cards(runs, doubts))})

    def _pictures(self, request: Request) -> Response:
        return Response(
            json.dumps(pictures_of(self._stored(request))),
            media_type="application/json",
            background=BackgroundTask(self.handed_over.set),
        )

    def _drawing(self, request: Request) -> Response:
        return _json(self._stored(request).drawings.read(request.path_params["name"]))

    def _controls(self, request: Request) -> Response:
        return _json(read_json(self._stored(request).folder / "controls.json"))

    def _picture(self, request: Request) -> Response:
        run, name = self._stored(request), request.path_params["name"]
        with contextlib.suppress(OSError):
            if _PICTURE.fullmatch(name):
                file = assets.picture_path(run, name)
                age = {"Age": str(max(0, int(time.time() - file.stat().st_mtime)))}
                return Response(file.read_bytes(), headers=age, media_type=assets.media_type(name))
        return Response(status_code=204)

    def _cases(self, request: Request) -> Response:
        with contextlib.closing(open_to_read(self._db)) as store:
            return _json([case_row(case) for case in CaseBase(store).all(500)])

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
        if asking and sent.get("serial") == asking["serial"] and "text" in answer:
            answer_live(run, asking, answer["text"])
        elif asking and sent.get("serial") == asking["serial"]:
            Inbox(run.folder).put({"serial": asking["serial"], **answer})
        elif run.parked and "text" in answer:
            self._resumer.answer(run, answer["text"])
        else:
            raise HTTPException(
                409, "That question is no longer open: someone else has answered it, or the run has gone on."
            )
        return _json({})

    async def _finish(self, request: Request) -> Response:
        await _read_answer(request)
        await run_in_threadpool(self._resumer.finish, self._stored(request))
        return _json({})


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
