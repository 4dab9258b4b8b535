"""Reads the records of live and finished runs, and prunes old ones."""

from __future__ import annotations

import contextlib
import json
import re
import shutil
import time
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from unstuck.core.errors import SetupError, TaskError
from unstuck.core.files import read_json
from unstuck.runs.drawings import DrawingFolder

VERSION = 1
_ID = re.compile(r"\d{8}-\d{6}-[0-9a-f]{6}")
_CHUNK = 2_000_000
_WATCHED_FOR = 3.0


@dataclass(frozen=True, slots=True)
class StoredRun:
    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    def lock(self) -> FileLock:
        """The lock that a live run holds. The operating system releases it after a crash."""
        return FileLock(self.folder / "live.lock", timeout=0, thread_local=False)

    @property
    def is_live(self) -> bool:
        if (self.folder / "result.json").exists():
            return False
        try:
            with self.lock():
                return False
        except Timeout:
            return True
        except OSError:
            return False

    @property
    def parked(self) -> dict[str, Any] | None:
        """The question that was open when the run closed its browser, until a later run of the job takes over."""
        return read_json(self.folder / "parked.json")

    @property
    def drawings(self) -> DrawingFolder:
        return DrawingFolder(self.folder)

    def mark_watched(self) -> None:
        with contextlib.suppress(OSError):
            (self.folder / "watched").touch()

    @property
    def is_watched(self) -> bool:
        with contextlib.suppress(OSError):
            return time.time() - (self.folder / "watched").stat().st_mtime < _WATCHED_FOR
        return False

    def entries(self, offset: int = 0, size: int = _CHUNK) -> tuple[list[dict[str, Any]], int]:
        """Return the trace events from a byte offset, and the next offset. A truncated last line is left out."""
        entries = []
        with contextlib.suppress(OSError), (self.folder / "trace.jsonl").open("rb") as file:
            file.seek(offset)
            for line in file.readlines(size):
                if not line.endswith(b"\n"):
                    break
                offset += len(line)
                with contextlib.suppress(ValueError):
                    entry = json.loads(line)
                    entries += [entry] if isinstance(entry, dict) and "type" in entry else []
        if entries and entries[0]["type"] == "started" and entries[0].get("version", 0) > VERSION:
            raise SetupError("a newer release wrote this run's record", "Upgrade unstuck.", self.folder)
        return entries, offset

    @property
    def job(self) -> str | None:
        """The id of the job that this is a run of, or None if the trace is still empty."""
        first = self.entries(size=1)[0]
        return first[0].get("job") if first else None

    def summary(self) -> dict[str, Any]:
        if not (self.folder / "result.json").exists() or not (summary := _ended_summary(self)):
            live = "asking" if (self.folder / "question.json").exists() else "running"
            summary = {**_head(self), "status": live if self.is_live else "killed", "troubles": [], "warnings": []}
        if summary["status"] == "passed":
            return {**summary, "settled": None}
        settled = (read_json(self.folder / "settled.json") or {}).get("answer")
        return {**summary, "settled": settled, **({"status": "parked"} if self.parked else {})}


def _head(run: StoredRun) -> dict[str, Any]:
    first = next(iter(run.entries(size=1)[0]), {})
    began = time.strftime("%Y-%m-%d %H:%M:%S", time.strptime(run.id[:15], "%Y%m%d-%H%M%S"))
    db = (read_json(run.folder / "command.json") or {}).get("db")
    return {"run": run.id, "began": began, "db": db, **{name: first.get(name, "") for name in ("task", "job", "mode")}}


@lru_cache(maxsize=10_000)
def _ended_summary(run: StoredRun) -> dict[str, Any] | None:
    result = read_json(run.folder / "result.json")
    if not result or result.get("version") != VERSION:
        return None
    troubles = [
        (each["step"], each["action"], each["cause"], each["resolved"], each["seconds"]) for each in result["incidents"]
    ]
    kept = {name: result[name] for name in ("task", "status", "reason", "seconds")}
    summary = {**_head(run), **kept, "troubles": troubles, "warnings": result.get("warnings", [])[:20]}
    if summary["mode"] == "shell" and not result["in_doubt"]:
        summary |= {"status": "closed", "reason": None, "troubles": []}
    return summary | {name: len(result.get(name, ())) for name in ("in_doubt", "writes")}


class Archive:
    def __init__(self, home: Path) -> None:
        self.folder = (home / "runs").absolute()

    def runs(self) -> list[StoredRun]:
        """All runs, newest first."""
        folders = [each for each in self.folder.glob("*") if _ID.fullmatch(each.name)]
        runs = []
        for folder in folders:
            with contextlib.suppress(OSError):
                runs.append((folder.name[:15], (folder / "trace.jsonl").stat().st_mtime_ns, folder))
        return [StoredRun(folder) for *_, folder in sorted(runs, reverse=True)]

    def get(self, run: str) -> StoredRun | None:
        return StoredRun(self.folder / run) if _ID.fullmatch(run) and (self.folder / run).is_dir() else None

    def find(self, query: str) -> StoredRun:
        """Find a run by its id, a part of its id, its folder, or `last`."""
        if _ID.fullmatch(Path(query).name) and Path(query, "trace.jsonl").is_file():
            return StoredRun(Path(query).absolute())
        runs = self.runs()
        found = runs[:1] if query in ("last", "latest") else [run for run in runs if query in run.id]
        if len(found) != 1:
            cause = f"{len(found)} runs match {query}" if found else f"there is no run {query}"
            fix = f"The latest is {runs[0].id}; `last` names it." if runs else "Work in the folder where the task ran."
            raise TaskError(cause, fix, self.folder)
        return found[0]

    def weak_steps(self) -> list[dict[str, Any]]:
        """The steps that needed recovery, ordered by the number of runs affected."""
        tasks: dict[str, list[dict[str, Any]]] = {}
        for summary in (run.summary() for run in self.runs()):
            if "seconds" in summary and summary["mode"] != "shell":
                tasks.setdefault(summary["task"], []).append(summary)
        rows = []
        for task, runs in tasks.items():
            steps: dict[int, list[tuple[Any, ...]]] = {}
            for summary in runs:
                for step, *rest in summary["troubles"]:
                    steps.setdefault(step, []).append((summary["run"], *rest))
            for step, seen in steps.items():
                ids, actions, causes, resolved, seconds = zip(*seen, strict=True)
                counts = {"runs": len(set(ids)), "of": len(runs), "alerts": len(seen), "recovered": sum(resolved)}
                cause = Counter(causes).most_common(1)[0][0]
                rows.append(
                    {
                        "task": task,
                        "step": step,
                        "action": actions[0],
                        "cause": cause,
                        "seconds": sum(seconds),
                        **counts,
                    }
                )
        return sorted(rows, key=lambda row: (-row["runs"], -row["alerts"]))

    def prune(self, keep_runs: int, keep_days: float) -> None:
        """A run that is live, parked, or holds a write in doubt is kept whatever its age."""
        oldest = time.strftime("%Y%m%d-%H%M%S", time.localtime(max(0.0, time.time() - keep_days * 86400)))
        for number, run in enumerate(self.runs()):
            if number < keep_runs and run.id >= oldest:
                continue
            if not (
                run.is_live or run.parked or ((summary := run.summary()).get("in_doubt") and not summary["settled"])
            ):
                shutil.rmtree(run.folder, ignore_errors=True)
