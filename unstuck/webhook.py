"""Notifies a chat channel that a run needs a person, or was unlike its others."""

from __future__ import annotations

import html
import json
import urllib.request
from http.client import HTTPException

from unstuck.core.ports import Question

_TIMEOUT = 10
_ATTEMPTS = 2


def message(task: str, run: str, question: Question, link: str, hold: float) -> dict[str, str]:
    lines = [f"{task} needs a person: {question.text[:1500]}", *(f"Tried: {each[:200]}" for each in question.tried[:6])]
    lines.append(f"The browser is held for {hold:.0f} s. After that, answer with: unstuck answer {run} ANSWER")
    return _payload(lines, run, link)


def warning(task: str, run: str, warnings: list[str], link: str) -> dict[str, str]:
    lines = [f"{task} passed, but was unlike its other runs.", *(f"Warning: {each[:300]}" for each in warnings[-10:])]
    return _payload(lines, run, link)


def _payload(lines: list[str], run: str, link: str) -> dict[str, str]:
    """Slack markup is escaped, so that page text cannot mention everyone or fake a link."""
    text = html.escape("\n".join(lines), quote=False).replace("@", "@\u200b")
    return {"text": f"{text}\n<{link}|Open the run>" if link else text, "run": run, "link": link}


def call(url: str, body: dict[str, str]) -> str:
    """POST the payload. Return the error, or "" on success. The error never includes the URL, which is a secret."""
    request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
    problem = ""
    for _ in range(_ATTEMPTS):
        try:
            urllib.request.urlopen(request, timeout=_TIMEOUT).close()
        except (OSError, HTTPException, ValueError) as error:
            problem = str(getattr(error, "code", None) or getattr(error, "reason", None) or type(error).__name__)
        else:
            return ""
    return problem
