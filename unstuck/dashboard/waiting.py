"""The inbox: everything in this folder that waits for a person, and the settling of a write in doubt."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from unstuck.core.errors import SetupError, TaskError
from unstuck.core.files import read_json
from unstuck.dashboard.overview import Summary
from unstuck.recovery import escalation
from unstuck.recovery.storage.glance import is_absent
from unstuck.recovery.storage.settling import Doubt, open_doubts, settle_doubt, stored_items
from unstuck.recovery.storage.store import Store
from unstuck.runs import parking
from unstuck.runs.answers import AlreadyAnswered, only_answerer
from unstuck.runs.archive import Archive


class Waiting:
    def __init__(self, archive: Archive, db: str) -> None:
        self._archive, self._db = archive, db
        # Requests are served in threads.
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def _stores(self, runs: Sequence[Summary]) -> Iterator[list[Store]]:
        """The server's own database, and those that the folder's runs have used."""
        with self._lock, contextlib.ExitStack() as stack:
            stores = {}
            for address in dict.fromkeys([self._db, *(run["db"] for run in runs if run.get("db"))]):
                with contextlib.suppress(*[SetupError] * (address != self._db)):
                    if not is_absent(address):
                        store = stack.enter_context(contextlib.closing(Store(address)))
                        stores[store.backend.address or address] = store
            yield list(stores.values())

    def doubts(self, runs: Sequence[Summary]) -> list[Doubt]:
        """Those of a job that is running are its own to deal with."""
        running = {run["job"] for run in runs if run["status"] in ("running", "asking")}
        with self._stores(runs) as stores:
            return [each for store in stores for each in open_doubts(store) if not running & {each.job, each.holder}]

    def items_of(self, task: str, runs: Sequence[Summary]) -> list[dict[str, Any]]:
        """Those that are not done come first, and then the latest."""
        with self._stores(runs) as stores:
            items = [each for store in stores for each in stored_items(store).of_task(task)]
        items.sort(key=lambda item: (item.status == "done", -item.changed_at))
        return [{**item.as_row(), "time": item.changed_at} for item in items]

    def cards(self, runs: Sequence[Summary], doubts: Sequence[Doubt]) -> list[dict[str, Any]]:
        """The oldest first."""
        cards = [card for run in runs if (card := self._question_card(run))]
        asked = {(card["job"], card["question"]["key"]) for card in cards}
        asked |= {(None, key) for _, key in asked}
        for doubt in doubts:
            if (None if doubt.item else doubt.job, f"doubt {doubt.entry.path}") not in asked:
                cards.append(_doubt_card(doubt, runs))
        listed, latest = {card["job"] for card in cards}, {run["job"]: run for run in reversed(runs) if not run["mode"]}
        listed |= {run["job"] for run in runs if any(card["run"] == run["run"] for card in cards)}
        for run in (each for job, each in latest.items() if job not in listed):
            if run["status"] == "needs_human" or (run["status"] == "settled" and not run.get("finished_by")):
                cards.append({**_head(run), "kind": "stopped", "text": run.get("reason"), "settled": run["settled"]})
        return sorted(cards, key=lambda card: card["since"])

    def _question_card(self, run: Summary) -> dict[str, Any] | None:
        if run["status"] not in ("asking", "parked") or run["mode"] == "shell":
            return None
        file = self._archive.folder / run["run"] / ("parked.json" if run["status"] == "parked" else "question.json")
        if not (stored := read_json(file)):
            return None
        question = stored.get("question", stored)
        return {**_head(run), "kind": run["status"], "serial": stored.get("serial", "parked"), "question": question}

    def settle(self, runs: Sequence[Summary], doubt_id: str, word: str) -> None:
        if word not in ("done", "retry"):
            raise TaskError("that is no answer to this question", "Answer done or retry.")
        doubt = next((each for each in self.doubts(runs) if each.id == doubt_id), None)
        run = self._archive.get(_run_of(doubt, runs).get("run", "")) if doubt else None
        with self._stores(runs) as stores, only_answerer(run) if run else contextlib.nullcontext():
            if not any(settle_doubt(store, doubt_id, took_effect=word == "done") for store in stores):
                raise AlreadyAnswered(
                    "someone else has just settled this write, or its job is running again", "Yours was not used."
                )
        if run:
            parking.mark_settled(run, word)


def _run_of(doubt: Doubt, runs: Sequence[Summary]) -> Summary:
    """An older release did not put the run into the ledger."""
    known = doubt.entry.data.get("run") or (doubt.item and doubt.item.run)
    of_job = (run for run in runs if (run["run"] == known if known else run["job"] == doubt.job))
    return next(of_job, {})


def runs_in_doubt(doubts: Sequence[Doubt], runs: Sequence[Summary]) -> set[str]:
    return {_run_of(each, runs).get("run", "") for each in doubts if not each.is_released}


def _head(run: Summary) -> dict[str, Any]:
    began = time.mktime(time.strptime(run["began"], "%Y-%m-%d %H:%M:%S")) if run else 0
    since = began + run.get("seconds", 0)
    return {
        "run": run.get("run"),
        "job": run.get("job"),
        "task": run.get("task", "A job of another folder"),
        "since": since,
    }


def _doubt_card(doubt: Doubt, runs: Sequence[Summary]) -> dict[str, Any]:
    entry, head = doubt.entry, _head(_run_of(doubt, runs))
    reason = str(entry) if str(entry).startswith("step ") else f"step {entry.step}, {entry.action}: {entry}"
    question = asdict(escalation.doubt_question(entry.path, reason, entry))
    question["choices"] = [("done", "it did take effect"), ("retry", "it did not: the job sends it again")]
    if doubt.is_released:
        question["text"] = f"Step {entry.step}, {entry.action}, will be sent again when the job goes on."
        question["choices"] = [("done", "it did take effect after all")]
    if doubt.item:
        key = [("Key", doubt.item.key)] * (entry.data.get("item") != doubt.item.key)
        question["details"] = [*key, *question["details"]]
        head["task"] = doubt.item.scope.task
    since = entry.data.get("time") or head["since"]
    card = {**head, "job": doubt.job, "since": since, "kind": "doubt", "id": doubt.id, "question": question}
    return card | {"is_released": doubt.is_released}
