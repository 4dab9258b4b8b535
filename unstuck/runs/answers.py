"""Takes a person's answer to a live or a parked run: checks it on the spot, and lets only one of two count."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from filelock import FileLock, Timeout

from unstuck.core.errors import TaskError
from unstuck.runs.archive import StoredRun
from unstuck.runs.inbox import Inbox

HAND_BACK = "hand back"
_WORDS = {"doubt": ("done", "retry", "abort", "skip"), "stuck": ("retry", "skip", "abort")}


class AlreadyAnswered(TaskError):
    pass


def check_answer(kind: str, text: str, *, has_browser: bool) -> None:
    """Raises TaskError for what cannot answer a question of this kind. With a browser, one can look around first."""
    from unstuck.tasks.loader import parse_answer

    word, words = text.strip().lower(), _WORDS.get(kind)
    if not words or word in words or (has_browser and word == HAND_BACK):
        return
    takes_steps = kind == "stuck" or has_browser
    fix = f"Answer {words[0]}, {words[1]} or {words[2]}" + ", or give a step such as `click: Save`" * takes_steps
    try:
        if not takes_steps:
            raise TaskError("that is no answer to this question", f"{fix}.")
        parse_answer(text)
    except TaskError:
        if ":" in text and takes_steps:
            raise
        raise TaskError("that is no answer to this question", f"{fix}.") from None


def answer_live(run: StoredRun, asking: Mapping[str, Any], text: str) -> None:
    """`asking` is the run's open question."""
    check_answer(asking.get("kind", ""), text, has_browser=asking.get("may_take_over", False))
    claim(run, asking["serial"], text)
    Inbox(run.folder).put({"serial": asking["serial"], "text": text})


def claim(run: StoredRun, serial: object, text: str) -> None:
    """Raises AlreadyAnswered for all but the first. Only a plain word is kept, as a step may hold a secret."""
    marker, word = run.folder / "inbox" / f"answered-{serial}", text.strip().lower()
    marker.parent.mkdir(exist_ok=True)
    try:
        with marker.open("x", encoding="utf-8") as file:
            file.write(word if word in (*_WORDS["doubt"], HAND_BACK) else "")
    except FileExistsError:
        first = marker.read_text("utf-8")
        cause = "someone else has just answered this question" + f" with `{first}`" * bool(first)
        raise AlreadyAnswered(cause, "Their answer stands, and yours was not used.") from None


@contextlib.contextmanager
def only_answerer(run: StoredRun) -> Iterator[None]:
    """Held while an answer to a run that has ended is carried out. Raises AlreadyAnswered meanwhile."""
    lock = FileLock(run.folder / "answer.lock", timeout=0, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        cause = "someone else has just answered, and the run is going on"
        raise AlreadyAnswered(cause, "Their answer stands, and yours was not used.") from None
    try:
        yield
    finally:
        lock.release()
