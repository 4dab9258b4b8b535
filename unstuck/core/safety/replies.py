"""What became of the requests that an action sent."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from enum import StrEnum
from typing import Any
from urllib.parse import urlsplit

from unstuck.core.language import lexicon
from unstuck.core.safety.outgoing import Outgoing

# With these the request never left the machine.
_NEVER_SENT = re.compile(r"CONNECTION_REFUSED|NAME_NOT_RESOLVED|ADDRESS_UNREACHABLE|CERT_|BLOCKED_BY_CLIENT")
_MARKUP = re.compile(r"<(script|style)\b.*?(</\1>|$)|<[^<>]*>|\"\w*(token|csrf)\w*\"\s*:\s*\"[^\" ]*\"", re.I | re.S)
# The site is overloaded or down, and may answer later.
OUTAGE_STATUSES = (429, 502, 503, 504)
_UNSEEN = Outgoing("", "")
_FAILED_STATES = frozenset({"error", "failed", "failure", "fail", "invalid"})


class Outcome(StrEnum):
    NONE = "none"
    PENDING = "pending"
    ACCEPTED = "accepted"
    # Turned away before it was looked at, so it may be sent again.
    RETRYABLE = "retryable"
    # Looked at and turned down.
    FAILED = "failed"
    UNKNOWN = "unknown"


@dataclass(slots=True)
class Exchange:
    """One request and what is known of its reply so far."""

    method: str
    url: str
    # "write", "read", "noise", or "ambient": sent by the page's own timer, and not yet shown to be mere polling.
    kind: str = "read"
    document: bool = False
    began: float = 0.0
    request: Outgoing = _UNSEEN
    status: int = 0
    location: str = ""
    retry_after: float | None = None
    error: str = ""
    reply: str = ""
    finished: bool = False

    @property
    def endpoint(self) -> str:
        return f"{self.method} {urlsplit(self.url).path}"


@dataclass(frozen=True, slots=True)
class Verdict:
    outcome: Outcome
    reason: str = ""
    # For a refusal: "throttled", "signed_out", "stale_token" or "unreachable".
    ground: str = ""
    retry_after: float | None = None
    # The site redirected it, and gave no error status.
    redirected: bool = False
    status: int = 0


def sent_to_login(write: Exchange) -> Verdict:
    return Verdict(
        Outcome.RETRYABLE, f"{write.endpoint} was sent straight to the login page", "signed_out", redirected=True
    )


def is_login_address(url: str, known: str = "") -> bool:
    path = urlsplit(url).path
    last = re.sub(r".*/(?!new/?$)(?=.)", "", path)
    return bool(url) and ((path == urlsplit(known).path != "/" and bool(known)) or lexicon.says(last, "sign_in"))


def judge(exchange: Exchange, login_url: str = "") -> Verdict:
    status, said = exchange.status, f"{exchange.endpoint} was answered with {exchange.status}"
    if not exchange.finished:
        return Verdict(Outcome.PENDING, f"{exchange.endpoint} has no answer yet")
    if not status:
        if _NEVER_SENT.search(exchange.error):
            return Verdict(
                Outcome.RETRYABLE, f"{exchange.endpoint} could not be sent ({exchange.error})", "unreachable"
            )
        return Verdict(Outcome.UNKNOWN, f"{exchange.endpoint} got no answer ({exchange.error})")
    if status == 429 or (status == 503 and exchange.retry_after is not None):
        return Verdict(Outcome.RETRYABLE, said, "throttled", exchange.retry_after, status=status)
    if status >= 500 or status == 408:
        return Verdict(Outcome.UNKNOWN, said, status=status)
    # Every form of some sites has a token in its markup.
    words = _MARKUP.sub(" ", exchange.reply) if status >= 400 else ""
    if status == 419 or lexicon.says(words, "stale_token"):
        return Verdict(Outcome.RETRYABLE, f"{said}: the form's token is stale", "stale_token")
    if status in (401, 440) or (status in (400, 403) and lexicon.says(words, "signed_out")):
        return Verdict(Outcome.RETRYABLE, said, "signed_out")
    if status >= 400:
        return Verdict(Outcome.FAILED, said)
    if is_login_address(exchange.location, login_url):
        return sent_to_login(exchange)
    if not exchange.document and (complaint := complaint_in(exchange.reply)):
        return Verdict(Outcome.FAILED, f"{said}, and its reply says: {complaint}")
    return Verdict(Outcome.ACCEPTED, said)


def judge_all(exchanges: Sequence[Exchange], login_url: str = "") -> Verdict:
    """One verdict for an action. A part that went through forbids sending the rest again."""
    writes = [(exchange, judge(exchange, login_url)) for exchange in exchanges if exchange.kind == "write"]
    verdicts = [
        verdict
        for index, (exchange, verdict) in enumerate(writes)
        # A page may send a refused request again by itself, after renewing its token.
        if verdict.outcome is not Outcome.RETRYABLE
        or all(later.endpoint != exchange.endpoint for later, _ in writes[index + 1 :])
    ]
    by_outcome = {verdict.outcome: verdict for verdict in verdicts}
    for outcome in (Outcome.PENDING, Outcome.UNKNOWN):
        if outcome in by_outcome:
            return by_outcome[outcome]
    failure = by_outcome.get(Outcome.FAILED) or by_outcome.get(Outcome.RETRYABLE)
    if failure and Outcome.ACCEPTED in by_outcome:
        return Verdict(Outcome.UNKNOWN, f"only a part went through: {failure.reason}")
    return failure or by_outcome.get(Outcome.ACCEPTED) or Verdict(Outcome.NONE)


def complaint_in(reply: str) -> str:
    """The error that a reply with a good status carries in its body, if any."""
    try:
        data = json.loads(reply)
    except (ValueError, RecursionError):
        return reply.strip()[:160] if re.match(r"\s*(error|failed|failure)\b", reply, re.IGNORECASE) else ""
    return _complaint(data[0] if isinstance(data, list) and len(data) == 1 else data)[:160]


def _complaint(data: Any) -> str:
    if not isinstance(data, dict):
        return ""
    message = str(data.get("message") or "")
    for key in ("error", "errors", "userErrors"):
        if data.get(key) and data.get("ok", data.get("success")) is not True:
            return message or json.dumps(data[key], ensure_ascii=False)
    states = (str(data.get(key)).lower() for key in ("status", "result"))
    if data.get("ok") is False or data.get("success") is False or not _FAILED_STATES.isdisjoint(states):
        return message or "it failed"
    # GraphQL puts each mutation's outcome under its name.
    inner = data.get("data")
    return next(filter(None, map(_complaint, inner.values())), "") if isinstance(inner, dict) else ""


def seconds_to_wait(retry_after: str | None) -> float | None:
    if retry_after is None:
        return None
    try:
        return (
            float(retry_after)
            if re.fullmatch(r"\s*[\d.]+\s*", retry_after)
            else max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
        )
    except ValueError:
        return None
