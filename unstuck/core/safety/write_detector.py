"""Whether a request is a write. It is one unless there is evidence against that."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from functools import cache
from importlib.resources import files
from urllib.parse import urlsplit

from unstuck.core.language import lexicon
from unstuck.core.safety.gate import Gate, acts, origin_of
from unstuck.core.safety.outgoing import SAFE_METHODS, Outgoing

_GRAPHQL_READ = re.compile(r"(\s|#.*)*(\{|query\b|fragment\b)")
_MOST_KNOWN = 500


class WriteDetector:
    def __init__(self, gate: Gate | None = None, reads: Iterable[str] = ()) -> None:
        """`reads` are the task's own, such as "POST /api/*/search"."""
        self._gate, self._reads = gate or Gate(), [each.split(None, 1) for each in reads]
        # The identities that the page has sent by itself. True for those that it sends again and again.
        self._unprompted: dict[tuple[object, ...], bool] = {}

    def kind_of(self, request: Outgoing, *, on_load: bool = False, values: Collection[str] = ()) -> str:
        """Returns "write", "read" (the page may be waiting for it) or "noise".

        With `on_load`, the document has had no input yet. `values` are those that the task has entered.
        """
        if request.method == "GET":
            return "read"
        if request.method in SAFE_METHODS or request.resource == "cspviolationreport" or self._is_tracker(request):
            return "noise"
        if self.is_declared(request) or _is_graphql_read(request):
            return "read"
        if on_load and not request.is_document and not _may_act_on_load(request):
            self.note_unprompted(request)
        elif request.identity not in self._unprompted or request.carries_any(values):
            return "write"
        return "noise" if self.is_poll(request) or request.resource == "ping" else "read"

    def note_unprompted(self, request: Outgoing, *, repeats: bool = False) -> None:
        self._unprompted[request.identity] = self._unprompted.pop(request.identity, False) or repeats
        if len(self._unprompted) > _MOST_KNOWN:
            del self._unprompted[next(iter(self._unprompted))]

    def was_unprompted(self, request: Outgoing) -> bool:
        return request.identity in self._unprompted

    def is_poll(self, request: Outgoing) -> bool:
        return self._unprompted.get(request.identity, False)

    def is_declared(self, request: Outgoing) -> bool:
        query = urlsplit(request.url).query
        return any(
            method.upper() in (request.method, "*")
            and _matches(f"{request.path}?{query}" if "?" in path else request.path, path)
            for method, path in self._reads
        )

    def _is_tracker(self, request: Outgoing) -> bool:
        labels = (urlsplit(request.url).hostname or "").split(".")
        is_listed = any(".".join(labels[start:]) in _trackers() for start in range(len(labels)))
        return is_listed and origin_of(request.url) not in self._gate.origins


def _matches(text: str, pattern: str) -> bool:
    """Only * is special."""
    return fnmatchcase(text, re.sub(r"[?\[]", r"[\g<0>]", pattern))


def _is_graphql_read(request: Outgoing) -> bool:
    operations = request.json if isinstance(request.json, list) else [request.json]
    documents = [each.get("query") if isinstance(each, dict) else None for each in operations]
    return bool(documents) and all(
        isinstance(each, str)
        and _GRAPHQL_READ.match(each)
        and re.search(r"\{\s*[\w.#]", each)
        and "mutation" not in each
        for each in documents
    )


def _may_act_on_load(request: Outgoing) -> bool:
    """A page such as "Placing your order…" makes its write as it loads. Words may forbid taking that for a read."""
    return acts(request.path) or lexicon.says(request.path.rstrip("/").rpartition("/")[2], "transactions")


@cache
def _trackers() -> frozenset[str]:
    return frozenset(tomllib.loads(files(__package__).joinpath("trackers.toml").read_text("utf-8"))["hosts"])
