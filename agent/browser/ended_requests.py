"""Frees what Playwright keeps of requests that have ended: about 14 kB each, for up to 10,000 of them.

It has no call for that, and its driver must still find each by its id. So they are emptied, and left in its tables.
This is only for a context of our own, since a script may still hold one.
"""

from __future__ import annotations

from collections import deque
from typing import Any

from playwright.async_api import Request

# A redirect or a navigation names its request just after that has ended.
_KEPT_WHOLE = 200
# What Playwright needs to dispose of an object.
_NEEDED = ("_guid", "_type", "_parent", "_connection", "_objects")


class EndedRequests:
    def __init__(self) -> None:
        # Apart, so that a page's own parts cannot push it out.
        self._recent: dict[bool, deque[Any]] = {True: deque(), False: deque()}

    def add(self, request: Request) -> None:
        (recent := self._recent[request.is_navigation_request()]).append(request._impl_obj)
        if len(recent) > _KEPT_WHOLE:
            _empty(recent.popleft())


def _empty(owner: Any) -> None:
    for child in owner._objects.values():
        _empty(child)
    owner.__dict__ = {name: vars(owner)[name] for name in _NEEDED}
