"""The folder's runs as a person looks back on them: by job, filtered, and with what became of those that stopped."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from unstuck.core.files import read_json
from unstuck.runs.archive import Archive

Summary = dict[str, Any]
PAGE_SIZE = 50
_STOPPED = ("needs_human", "parked", "killed")
_FILTERS = {
    "needs": ("asking", "parked", "needs_human"),
    "failed": ("failed", "killed"),
    "passed": ("passed", "settled"),
}
_NIGHTS, _MOST_WRITES = 30, 100


def with_outcomes(found: list[Summary], in_doubt: Collection[str] = ()) -> list[Summary]:
    """The newest come first. `in_doubt` are the runs whose writes are still in doubt, and so are not settled."""
    finishers: dict[str, str] = {}
    for summary in found:
        if summary["status"] in _STOPPED and summary["run"] not in in_doubt:
            summary["finished_by"] = finishers.get(summary["job"])
            if summary["status"] != "parked" and (summary["finished_by"] or summary["settled"]):
                summary["status"] = "settled"
        elif summary["status"] == "passed" and not summary["mode"]:
            finishers[summary["job"]] = summary["run"]
    return found


def matching(runs: Sequence[Summary], query: Mapping[str, str]) -> list[Summary]:
    words, status, task = query.get("q", "").casefold(), query.get("status"), query.get("task")
    return [
        run
        for run in runs
        if task in (None, run["task"])
        and (not status or (run["warnings"] if status == "warned" else run["status"] in _FILTERS.get(status, ())))
        and words in f"{run['task']} {run['run']} {run.get('reason') or ''}".casefold()
    ]


def paged(rows: Sequence[Any], query: Mapping[str, str], size: int = PAGE_SIZE) -> tuple[Sequence[Any], dict[str, int]]:
    pages, asked = max(1, -(-len(rows) // size)), query.get("page", "1")
    page = min(max(1, int(asked[:9]) if asked.isascii() and asked.isdigit() else 1), pages)
    return rows[(page - 1) * size : page * size], {"page": page, "pages": pages, "total": len(rows)}


def by_job(runs: Sequence[Summary]) -> list[dict[str, Any]]:
    """A job is known here by its task's name, so that the rows of a batch are one. Those that need a person lead."""
    groups: dict[str, list[Summary]] = {}
    for run in runs:
        groups.setdefault(run["task"], []).append(run)
    jobs = [
        {
            "task": task,
            "count": len(own),
            "waiting": sum(run["status"] in ("asking", "parked") for run in own),
            "statuses": Counter(run["status"] for run in own),
            "runs": [as_row(run) for run in own[:_NIGHTS]],
        }
        for task, own in groups.items()
    ]
    return sorted(jobs, key=lambda job: not job["waiting"])


def as_row(run: Summary) -> Summary:
    return {**run, "troubles": len(run["troubles"]), "warnings": len(run["warnings"])}


def writes_and_warnings(archive: Archive, runs: Sequence[Summary]) -> dict[str, Any]:
    """The latest of one job's."""
    writes: list[dict[str, Any]] = []
    for run in (each for each in runs if each.get("writes")):
        result = read_json(archive.folder / run["run"] / "result.json") or {}
        writes += [{**write, "run": run["run"]} for write in reversed(result.get("writes", [])[-_MOST_WRITES:])]
        if len(writes) >= _MOST_WRITES:
            break
    warnings = [{"run": run["run"], "began": run["began"], "text": text} for run in runs for text in run["warnings"]]
    return {"writes": writes[:_MOST_WRITES], "warnings": warnings[:_MOST_WRITES]}
