"""Sends a notice to a chat service or by e-mail through Apprise, or as JSON to a plain webhook."""

from __future__ import annotations

import html
import json
import logging
import re
import urllib.request
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from http.client import HTTPException
from textwrap import shorten
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from unstuck.core.errors import SetupError

if TYPE_CHECKING:
    from apprise import Apprise

_TIMEOUT = 10
_ATTEMPTS = 2
# Discord takes 2,000 characters, the title and the link included.
_LONGEST = 1500
# Other web addresses are plain webhooks, even where Apprise knows the service.
_CHAT_HOSTS = re.compile(r"hooks\.slack(-gov)?\.com|discord(app)?\.com|.*\.(logic\.azure|powerplatform)(\.[\w-]+)+")
_SLACK = ("slack:", "https://hooks.slack")
# A mention, a tag such as Teams' <at>, and a Markdown link.
_MARKUP = re.compile(r"(?<=@)|(?<=<)|(?<=\])(?=\()")


@dataclass(frozen=True, slots=True)
class Notice:
    # "help", "failure" or "warning".
    kind: str
    title: str
    lead: str
    lines: Sequence[str]
    run: str
    link: str

    @property
    def body(self) -> list[str]:
        """The last line says how to answer, so it is never the one to go."""
        lines = [shorten(self.lead, 600, placeholder=" …"), *(shorten(x, 300, placeholder=" …") for x in self.lines)]
        while sum(map(len, lines)) > _LONGEST:
            del lines[-2]
        return lines


@cache
def check_address(address: str) -> None:
    if not _is_plain(address) and not _service(address):
        fix = "Give a webhook's https:// address, a mailto:// address, or another of Apprise's URLs."
        raise SetupError("it is not an address that can be called", fix, "--webhook")


def send(address: str, notice: Notice) -> str:
    """Return the error, or "" on success. The error never includes the address, which is a secret."""
    if _is_plain(address):
        return _post(address, _as_json(notice))
    service, is_mail = _service(address), address.startswith("mailto")
    # Text from a page must not mention everyone or fake a link.
    title, *lines = (each if is_mail else _MARKUP.sub("\u200b", each) for each in (notice.title, *notice.body))
    link, style = notice.link, "text"
    if service and service[0].notify_format == "markdown" and link and not address.startswith(_SLACK):
        # Apprise would escape the link along with the rest. Markdown needs an empty line to start a new one.
        lines = [re.sub(r"[\\`*_\[\]~|]", r"\\\g<0>", each) + "\n" for each in lines if each]
        link, style = f"[Open the run]({link})", "markdown"
    body = "\n".join(filter(None, [*lines, link or f"Run {notice.run}"]))
    level = "warning" if notice.kind == "warning" else "failure"
    title = shorten(title, 200, placeholder=" …")
    is_sent = service and any(service.notify(body, title, level, body_format=style) for _ in range(_ATTEMPTS))
    return "" if is_sent else "the service did not take the message"


def _is_plain(address: str) -> bool:
    try:
        parts = urlsplit(address)
    except ValueError:
        return False
    is_chat = _CHAT_HOSTS.fullmatch(parts.hostname or "") and _service(address)
    return parts.scheme in ("http", "https") and not is_chat


def _service(address: str) -> Apprise | None:
    from apprise import Apprise, AppriseAsset

    # Its log lines may quote the address.
    logging.getLogger("apprise").disabled = True
    service = Apprise(asset=AppriseAsset(app_id="unstuck", app_desc="unstuck", image_url_mask="", image_url_logo=""))
    return service if service.add(address) else None


def _as_json(notice: Notice) -> dict[str, str]:
    """`text` is in Slack's markup, which many services take."""
    lead, *lines = notice.body
    text = "\n".join([f"{notice.title}: {lead}" if lead else f"{notice.title}.", *lines])
    text = html.escape(text, quote=False).replace("@", "@\u200b")
    return {
        "text": f"{text}\n<{notice.link}|Open the run>" if notice.link else text,
        "run": notice.run,
        "link": notice.link,
    }


def _post(url: str, body: dict[str, str]) -> str:
    problem = ""
    for _ in range(_ATTEMPTS):
        try:
            request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
            urllib.request.urlopen(request, timeout=_TIMEOUT).close()
        except (OSError, HTTPException, ValueError) as error:
            problem = str(getattr(error, "code", None) or getattr(error, "reason", None) or type(error).__name__)
        else:
            return ""
    return problem
