"""What the browser adds to requests for a task: headers and HTTP logins. They go only to the task's own sites."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from unstuck.core.safety.gate import origin_of
from unstuck.core.task import BrowserSettings


@dataclass(frozen=True, slots=True)
class Credentials:
    """Playwright's own options would send a header to every site that a page loads from."""

    _settings: BrowserSettings
    _answered: deque[tuple[str, str]] = field(default_factory=lambda: deque(maxlen=200), compare=False)

    def __bool__(self) -> bool:
        return bool(self._settings.headers or self.has_logins)

    @property
    def has_logins(self) -> bool:
        return bool(self._settings.http_auth or self._settings.proxy_auth)

    def headers_for(self, url: str, headers: Mapping[str, str]) -> list[dict[str, str]] | None:
        """The request's headers with the task's, as CDP takes them. None leaves it as it is."""
        if not self._settings.headers or origin_of(url) not in self._settings.origins:
            return None
        merged = {name.lower(): (name, value) for name, value in (*headers.items(), *self._settings.headers)}
        return [{"name": name, "value": value} for name, value in merged.values()]

    def answer(self, request_id: str, challenge: Mapping[str, Any]) -> dict[str, str]:
        """A second challenge for one request means that the login was rejected, and it is not tried again."""
        source = challenge.get("source", "Server")
        if source == "Proxy":
            login = self._settings.proxy_auth
        else:
            login = self._settings.http_auth if origin_of(challenge["origin"]) in self._settings.origins else None
        if not login or (request_id, source) in self._answered:
            return {"response": "CancelAuth"}
        self._answered.append((request_id, source))
        user, _, password = login.partition(":")
        return {"response": "ProvideCredentials", "username": user, "password": password}
