"""A request on its way out: its fields, and the identity by which it is known again."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from email import message_from_bytes, policy
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
# The method that stands for a WebSocket frame.
SOCKET = "WS"
# A value that may name an operation: `action=approve`, `status=2`. Ids, tokens and dates do not match.
_OPERATION_LIKE = re.compile(r"[^\W\d][^\d\n]{0,39}|\d{1,2}")
# GraphQL names its operation in these, at any length.
_DOCUMENT_FIELDS = re.compile(r"(^|[.?\]])(query|sha256Hash|operationName)$")
# The fields that a page may renew when it sends the same write again.
_RENEWED = re.compile(
    r"token|[cx]srf|nonce|signature|timestamp|request.?id|attempt|retr(y|ies)|^\?_$|persistedQuery", re.I
)
# A key that a page may have made up, or a record's id. Dates and amounts do not match.
_OPAQUE = re.compile(r"(?=.*[a-zA-Z])(?=.*\d)[\w+/=.:-]{8,}|\d{10,}|0\.\d{9,}")
_SHORTEST_TOKEN = 8
LARGEST_BODY = 1_000_000
_MOST_FIELDS = 2000

# Where a value sits: "/2" is a segment of the path, "?id" a query parameter, and anything else a field of the body.
Field = tuple[str, str]


@dataclass(frozen=True)
class Outgoing:
    method: str
    url: str
    body: bytes = b""
    content_type: str = ""
    # Playwright's resource type, such as "document", "fetch" or "ping".
    resource: str = "fetch"

    @property
    def is_document(self) -> bool:
        return self.resource == "document"

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc.rpartition("@")[2].lower()

    @property
    def path(self) -> str:
        return urlsplit(self.url).path

    @cached_property
    def segments(self) -> list[str]:
        return [unquote(each) for each in self.path.split("/")[1:]]

    @cached_property
    def json(self) -> Any:
        """None unless the body is JSON, whatever its content type says."""
        try:
            return json.loads(self.body) if self.body.lstrip()[:1] in (b"{", b"[") else None
        except (ValueError, RecursionError):
            return None

    @cached_property
    def fields(self) -> list[Field]:
        """The query's and the body's fields that have a value."""
        query = [(f"?{name}", value) for name, value in parse_qsl(urlsplit(self.url).query)]
        return [(name, value) for name, value in [*query, *self._body_fields()][:_MOST_FIELDS] if value]

    @cached_property
    def identity(self) -> tuple[object, ...]:
        """One address can serve many operations, so the body's shape and its operation count too."""
        path = tuple(path_pattern(each) for each in self.segments)
        parts = frozenset((name, value if names_operation(name, value) else "") for name, value in self.fields)
        return self.method, self.host, path, parts

    @property
    def lasting_fields(self) -> set[Field]:
        # JSON-RPC numbers each call.
        own = "id" if isinstance(self.json, dict) and "jsonrpc" in self.json else None
        return {(name, value) for name, value in self.fields if name != own and not _RENEWED.search(name)}

    def may_repeat(self, earlier: Outgoing, entered: Collection[str], *, is_same_record: bool) -> bool:
        """Whether it differs only in what a page renews. For the same record, that may be any opaque value."""
        if (self.method, self.host, self.path) != (earlier.method, earlier.host, earlier.path):
            return False
        changed = set(self.fields) ^ set(earlier.fields)
        lasting = self.lasting_fields ^ earlier.lasting_fields
        if any(value in entered for _, value in changed):
            return False
        if is_same_record:
            return all(_OPAQUE.fullmatch(value) for _, value in lasting)
        # A short `request_id` is the record's own.
        return not lasting and all(len(value) >= _SHORTEST_TOKEN for _, value in changed)

    def carries(self, value: str) -> bool:
        """A short value must be a whole field, as "12" is also in any date."""
        own = [*self.segments, *(each for _, each in self.fields)]
        is_distinctive = len(value) > 3 and "://" not in value
        return bool(value) and any(value == each or (is_distinctive and value in each) for each in own)

    def carries_any(self, values: Iterable[str]) -> bool:
        return any(map(self.carries, values))

    def _body_fields(self) -> list[Field]:
        if self.json is not None:
            return list(_flatten("", self.json))
        body = self.body[:LARGEST_BODY]
        if self.content_type.lower().startswith("multipart/"):
            return list(_parts(self.content_type, body))
        text = body.decode(errors="replace")
        return parse_qsl(text) if re.fullmatch(r"[^\s<=&]+=\S*", text) else [("body", text)]

    def __str__(self) -> str:
        return f"{self.method} {self.path}"


def path_pattern(segment: str) -> str:
    return "*" if any(map(str.isdigit, segment)) else segment


def names_operation(name: str, value: str) -> bool:
    return bool(_OPERATION_LIKE.fullmatch(value) or _DOCUMENT_FIELDS.search(name))


def _flatten(name: str, data: Any, depth: int = 0) -> Iterator[Field]:
    if depth > 8 or data is None:
        return
    if isinstance(data, dict):
        for key, value in data.items():
            yield from _flatten(f"{name}.{key}" if name else str(key), value, depth + 1)
    elif isinstance(data, list):
        for value in data[:_MOST_FIELDS]:
            yield from _flatten(f"{name}[]", value, depth + 1)
    else:
        yield name, data if isinstance(data, str) else json.dumps(data)


def _parts(content_type: str, body: bytes) -> Iterator[Field]:
    header = f"Content-Type: {content_type}\r\n\r\n".encode(errors="replace")
    for part in message_from_bytes(header + body, policy=policy.HTTP).walk():
        if isinstance(content := part.get_payload(decode=True), bytes):
            name = str(part.get_param("name", "", header="content-disposition"))
            yield name, part.get_filename() or content.decode(errors="replace")
