"""Whether a request is a write, a read or a beacon, by what can be seen as it leaves."""

from __future__ import annotations

import json
import re
from urllib.parse import urlsplit

from playwright.async_api import Request

from unstuck.core.language import lexicon
from unstuck.core.safety.gate import acts

_STREAMS = re.compile(r"socket\.io|sockjs|signalr|cometd|long-?poll|/poll|/events?$|/stream$|/subscribe$")
_GRAPHQL_READ = re.compile(r"\s*(\{|query\b)")
_PREFIXES = re.compile(
    r"(/(api|v\d+|\w|_\w*|ajax|internal|app|js|client|web|cdn-cgi|events?|sessions?|users?)(?=/))*", re.I
)
_PLAINLY_TELEMETRY = re.compile(r"analytics|telemetry|beacon|sentry|vitals|/rum\b", re.I)
# These may concern a record, and still change nothing in it.
_SIGN_OF_LIFE = re.compile(r"heartbeat|keep-?alive|/ping\b|^/api/\d+/envelope/?$", re.I)
_RECORD = re.compile(r"/[a-z_-]{3,}s/(\d+|[\da-f-]{16,})(/|$)", re.I)
_DEALINGS = re.compile(r"/(orders?|payments?|charges?|bookings?|transfers?|purchases?|checkout|refunds?)/?$", re.I)


def kind_of(request: Request) -> str:
    parts = urlsplit(request.url)
    if request.resource_type == "cspviolationreport" or request.method in ("OPTIONS", "HEAD"):
        return "beacon"
    if request.resource_type == "ping":
        return "write" if _RECORD.search(parts.path) and acts(parts.path.rpartition("/")[2]) else "beacon"
    if not request.is_navigation_request() and _only_reports(parts.hostname or "", parts.path):
        return "beacon"
    if request.method == "GET":
        return "beacon" if not request.is_navigation_request() and _STREAMS.search(parts.path) else "read"
    return "read" if _is_graphql_read(request.post_data_buffer or b"") else "write"


def _is_graphql_read(body: bytes) -> bool:
    if b'"query"' not in body:
        return False
    try:
        data = json.loads(body)
    except ValueError:
        return False
    queries = [
        each.get("query") if isinstance(each, dict) else None for each in (data if isinstance(data, list) else [data])
    ]
    return all(
        isinstance(q, str) and _GRAPHQL_READ.match(q) and "{" in q and not re.search(r"\bmutation\b", q)
        for q in queries
    )


def _only_reports(host: str, path: str) -> bool:
    """/api/logs reports. /tasks/7/logs and /payments/collect belong to something, and are writes."""
    if acts(path.rpartition("/")[2]):
        return False
    prefix = _PREFIXES.match(path)
    first = path[prefix.end() if prefix else 0 :].strip("/").partition("/")[0]
    is_plain = _SIGN_OF_LIFE.search(path) or (_PLAINLY_TELEMETRY.search(path) and not _RECORD.search(path))
    return bool(is_plain) or lexicon.says(host, "telemetry") or lexicon.says(first, "telemetry")


def writes_on_arrival(url: str) -> bool:
    """Many pages read by POST as they load. This tells the ones that do a deed."""
    path = urlsplit(url).path
    return acts(path) or bool(_DEALINGS.search(path))
