"""Where a reply's headers send the page. A script cannot see an HTTP redirect, so frameworks have their own."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from urllib.parse import urljoin

from unstuck.core.safety.protocols.reading import dig, parse_json


def _htmx_path(value: str) -> str:
    """HX-Location is a path, or options that include one."""
    option = re.search(r"(?:^|\s)path:(\S+)", value)
    return str(dig(parse_json(value), "path") or (option[1] if option else value))


# Each header, and how to get the address from its value.
_HEADERS: dict[str, Callable[[str], str]] = {
    "hx-redirect": str,
    "hx-location": _htmx_path,
    "x-inertia-location": str,
    "x-inertia-redirect": str,
    "x-action-redirect": lambda value: re.sub(r";(push|replace)$", "", value),
    "x-remix-redirect": str,
}


def location_in(status: int, headers: Mapping[str, str]) -> str:
    if is_http_redirect(status, headers):
        return headers["location"]
    return next((address(headers[name]) for name, address in _HEADERS.items() if name in headers), "")


def is_http_redirect(status: int, headers: Mapping[str, str]) -> bool:
    """The browser follows it by itself, and shows no one its body."""
    return 300 <= status < 400 and "location" in headers


def is_inertia_redirect(status: int, headers: Mapping[str, str]) -> bool:
    """Inertia's 409 is no conflict."""
    return status == 409 and ("x-inertia-location" in headers or "x-inertia-redirect" in headers)


def is_respelling(url: str, location: str) -> bool:
    """The same address but for its scheme, `www.` or a last slash, which a server adds before it asks the app."""
    one, other = (re.sub(r"^https?://(www\.)?|/(?=\?|$)", "", each) for each in (url, location))
    return url != location and one == other


def resolve(base: str, location: str) -> str:
    """The absolute address, or nothing for one that is missing or malformed."""
    try:
        return urljoin(base, location) if location else ""
    except ValueError:
        return ""
