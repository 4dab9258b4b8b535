"""Tells a chat channel that a run needs a person."""

from __future__ import annotations

import html
import json
import urllib.request
from http.client import HTTPException

from unstuck.core.ports import Question

_TIMEOUT = 10
_ATTEMPTS = 2


def message(task: str, run: str, question: Question, link: str, hold: float) -> dict[str, str]:
    """Slack reads &, < and > as markup, by which a page's text could mention everyone or fake a link."""
    lines = [f"{task} needs a person: {question.text[:1500]}", *(f"Tried: {each[:200]}" for each in question.tried[:6])]
    lines.append(f"The browser is held for {hold:.0f} s. After that, answer with: unstuck answer {run} ANSWER")
    text = html.escape("\n".join(lines), quote=False).replace("@", "@\u200b")
    return {"text": f"{text}\n<{link}|Open the run>" if link else text, "run": run, "link": link}


def call(url: str, body: dict[str, str]) -> str:
    """What went wrong, or nothing. It never names the address, which is a secret itself."""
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
