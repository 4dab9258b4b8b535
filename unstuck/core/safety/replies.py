"""What became of the requests that an action sent."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from enum import StrEnum
from urllib.parse import urlsplit

from unstuck.core.language import lexicon
from unstuck.core.safety.outgoing import Outgoing
from unstuck.core.safety.protocols import read_destination, read_reply, redirects
from unstuck.core.safety.protocols.login_page import offers_sign_in, password_form
from unstuck.core.safety.protocols.reading import ACCEPTED, Meaning, RawReply, ReplyReading, meaning_of_status

# With these the request never left the machine.
_NEVER_SENT = re.compile(r"CONNECTION_REFUSED|NAME_NOT_RESOLVED|ADDRESS_UNREACHABLE|CERT_|BLOCKED_BY_CLIENT")
_MARKUP = re.compile(r"<(script|style)\b.*?(</\1>|$)|<[^<>]*>|\"\w*(token|csrf)\w*\"\s*:\s*\"[^\" ]*\"", re.I | re.S)
# The site is overloaded or down, and may answer later.
OUTAGE_STATUSES = (429, 502, 503, 504)
# Someone else has the record.
_LOCKED_STATUSES = (409, 423)
_UNSEEN = Outgoing("", "")
# A body is read whole, and this much of it is kept.
_LONGEST_KEPT = 20_000


class Outcome(StrEnum):
    NONE = "none"
    PENDING = "pending"
    ACCEPTED = "accepted"
    # Turned away before it was looked at, so it may be sent again.
    RETRYABLE = "retryable"
    # Looked at and turned down.
    FAILED = "failed"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Verdict:
    outcome: Outcome
    reason: str = ""
    # For a refusal: "throttled", "signed_out", "stale_token" or "unreachable". A doubt may be "signed_out" too.
    ground: str = ""
    retry_after: float | None = None
    status: int = 0


_VERDICTS = {
    Meaning.ACCEPTED: (Outcome.ACCEPTED, ""),
    Meaning.REJECTED: (Outcome.FAILED, ""),
    Meaning.UNSURE: (Outcome.UNKNOWN, ""),
    Meaning.PARTIAL: (Outcome.UNKNOWN, ""),
    Meaning.SIGNED_OUT: (Outcome.RETRYABLE, "signed_out"),
    Meaning.THROTTLED: (Outcome.RETRYABLE, "throttled"),
    Meaning.STALE: (Outcome.RETRYABLE, "stale_token"),
}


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
    # Where the reply sends the page, by HTTP or by a framework's own means.
    location: str = ""
    retry_after: float | None = None
    # The kind of HTTP authentication that the reply asks for.
    challenge: str = ""
    error: str = ""
    # The start of the body.
    reply: str = ""
    finished: bool = False
    # A clock or a poll of the page asked for it, so nothing waits for it.
    polled: bool = False
    headers: Mapping[str, str] = field(default_factory=dict)
    # When the last part of the reply came.
    answered: float = 0.0
    # For a write and its redirects: the request by which the browser followed this one.
    hop: Exchange | None = None
    is_hop: bool = False
    # What the whole body says, and whether it is, or may be, a login page.
    reading: ReplyReading | None = None
    is_login_page: bool = False
    is_password_form: bool = False
    # What the page that it led to shows. This outweighs the reply.
    by_page: Verdict | None = None

    @property
    def endpoint(self) -> str:
        return f"{self.method} {urlsplit(self.url).path}"

    @property
    def failure(self) -> str:
        return f"{self.endpoint} failed with {self.status or self.error}"

    @property
    def is_outage(self) -> bool:
        return self.status in OUTAGE_STATUSES

    @property
    def is_judged(self) -> bool:
        """Whether its reply may say what became of a write."""
        return self.kind in ("write", "ambient") or self.is_hop

    @property
    def chain(self) -> list[Exchange]:
        """This request, and those that its redirects led to."""
        return [self, *self.hop.chain] if self.hop else [self]

    def note_headers(self, status: int, headers: Mapping[str, str]) -> None:
        self.status, self.retry_after = status, seconds_to_wait(headers.get("retry-after"))
        self.location, self.answered = (
            redirects.resolve(self.url, redirects.location_in(status, headers)),
            time.monotonic(),
        )
        self.challenge = "".join(headers.get("www-authenticate", "").lower().split()[:1])
        self.headers = headers if self.is_judged else {}

    def note_body(self, body: str) -> None:
        reply = RawReply(self.status, body, self.headers, self.request)
        self.reading = read_destination(reply) if self.is_hop and self.method == "GET" else read_reply(reply)
        form = password_form(body)
        self.is_password_form, self.is_login_page = bool(form), offers_sign_in(form)
        self.reply, self.answered = body[:_LONGEST_KEPT], time.monotonic()
        self.location = self.location or redirects.resolve(self.url, self.reading.location)


def judge(exchange: Exchange) -> Verdict:
    return exchange.by_page or judge_reply(exchange)


def judge_reply(exchange: Exchange) -> Verdict:
    """The verdict by the reply alone. No address is taken for a login page, or for anything else."""
    endpoint, status, last = exchange.endpoint, exchange.status, exchange.chain[-1]
    # A script's request is not over until its redirects are.
    if not exchange.finished or not (last.finished or last.document):
        return Verdict(Outcome.PENDING, f"{endpoint} has no answer yet")
    if not status and _NEVER_SENT.search(exchange.error):
        return Verdict(Outcome.RETRYABLE, f"{endpoint} could not be sent ({exchange.error})", "unreachable")
    if not status:
        return Verdict(Outcome.UNKNOWN, f"{endpoint} got no answer ({exchange.error})")
    reading = _read(exchange)
    if reading.meaning is Meaning.ACCEPTED and not last.document:
        reading = _read_end(exchange, last)
    outcome, ground = _VERDICTS[reading.meaning]
    lead = ", and only a part went through" if reading.meaning is Meaning.PARTIAL else ""
    reason = f"{endpoint} was answered with {status}{lead}" + (f": {reading.message}" if reading.message else "")
    return Verdict(outcome, reason, ground, exchange.retry_after if ground == "throttled" else None, status)


def _read(exchange: Exchange) -> ReplyReading:
    """Weighs the status against the body."""
    status, headers = exchange.status, exchange.headers
    body = exchange.reading or read_reply(RawReply(status, exchange.reply, headers, exchange.request))
    meaning = Meaning.ACCEPTED if redirects.is_inertia_redirect(status, headers) else meaning_of_status(status)
    if status == 503 and exchange.retry_after is not None:
        return ReplyReading(Meaning.THROTTLED)
    if status == 301 and redirects.is_respelling(exchange.url, exchange.location):
        return ReplyReading(Meaning.UNSURE, "its address has moved, and the browser went there without the data")
    if meaning is Meaning.ACCEPTED or (status < 500 and body.meaning is Meaning.PARTIAL):
        return body
    if meaning is not Meaning.REJECTED:
        return ReplyReading(meaning, "the form's token is stale" if meaning is Meaning.STALE else body.message)
    if status in _LOCKED_STATUSES and exchange.retry_after is not None:
        return ReplyReading(Meaning.THROTTLED, body.message)
    return body if _VERDICTS[body.meaning][0] is Outcome.RETRYABLE else _read_rejection(exchange, body.message)


def _read_rejection(exchange: Exchange, message: str) -> ReplyReading:
    """The status has shown that it did not land, so the words only choose the remedy."""
    # Every form of some sites has a token in its markup.
    words = _MARKUP.sub(" ", exchange.reply)
    if lexicon.says(words, "stale_token"):
        return ReplyReading(Meaning.STALE, "the form's token is stale")
    if exchange.status in (400, 403) and lexicon.says(words, "signed_out"):
        return ReplyReading(Meaning.SIGNED_OUT)
    return ReplyReading(Meaning.REJECTED, message)


def _read_end(exchange: Exchange, last: Exchange) -> ReplyReading:
    """The end of a script's request: the rest of its body, or the reply that its redirects led to."""
    # The page itself aborts a request when it leaves, or has no use for the body.
    if last.error and not re.search("ABORTED|BY_ORB", last.error) and exchange.request.resource != "ping":
        return ReplyReading(Meaning.UNSURE, f"the rest of the reply was lost ({last.error})")
    if last is not exchange and last.status == 401:
        return ReplyReading(Meaning.UNSURE, f"it led to {last.endpoint}, which was answered with 401")
    return (last is not exchange and last.reading) or ACCEPTED


def judge_all(exchanges: Sequence[Exchange]) -> Verdict:
    """One verdict for an action. A part that went through forbids sending the rest again."""
    writes = [(exchange, judge(exchange)) for exchange in exchanges if exchange.kind == "write"]
    verdicts = [
        verdict
        for index, (exchange, verdict) in enumerate(writes)
        # A page may send a refused request again by itself, with a new token or with the whole query.
        if not (_is_refused(exchange, verdict) and any(_repeats(later, exchange) for later, _ in writes[index + 1 :]))
    ]
    by_outcome = {verdict.outcome: verdict for verdict in verdicts}
    for outcome in (Outcome.PENDING, Outcome.UNKNOWN):
        if outcome in by_outcome:
            return by_outcome[outcome]
    failure = by_outcome.get(Outcome.FAILED) or by_outcome.get(Outcome.RETRYABLE)
    if failure and Outcome.ACCEPTED in by_outcome:
        return Verdict(Outcome.UNKNOWN, f"only a part went through: {failure.reason}")
    return failure or by_outcome.get(Outcome.ACCEPTED) or Verdict(Outcome.NONE)


def _is_refused(exchange: Exchange, verdict: Verdict) -> bool:
    return Outcome.RETRYABLE in (verdict.outcome, judge_reply(exchange).outcome)


def _repeats(later: Exchange, refused: Exchange) -> bool:
    """One address can serve many operations and records, so the fields must agree too."""
    return later.endpoint == refused.endpoint and refused.request.lasting_fields <= later.request.lasting_fields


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
