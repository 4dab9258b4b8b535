"""What one look shows, over all the frames of a tab."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from unstuck.agent.browser.network import Network
from unstuck.core.language import lexicon
from unstuck.core.safety.gate import origin_of
from unstuck.core.trace import State

# An error page says little else.
_SHORT_PAGE = 600


def without_counts(heading: str) -> str:
    """Inbox (3) is Inbox (4), where Claim 41 is not Claim 42."""
    return re.sub(r"\s*[(\[]\d+[^)\]]*[)\]]|^\d+ (?=\w+s\b)", "", heading)


@dataclass(frozen=True, slots=True)
class Message:
    text: str
    # "good", "bad" or "plain", by its markup.
    tone: str


@dataclass(slots=True)
class View:
    doc: str = ""
    url: str = ""
    title: str = ""
    heading: str = ""
    digest: str = ""
    # Its main headings, those of dialogs aside.
    subject: str = ""
    # A digest of its text alone.
    content: str = ""
    sketch: tuple[int, ...] = ()
    size: int = 0
    # How the document came: its status, and whether by POST.
    status: int = 200
    failure: str = ""
    posted: bool = False
    retry_after: float | None = None
    passwords: int = 0
    password_buttons: tuple[str, ...] = ()
    loading: bool = False
    leaving: bool = False
    idle: bool = False
    busy: bool = False
    notices: list[str] = field(default_factory=list)
    # Since the last action began.
    messages: list[Message] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    timers: list[int] = field(default_factory=list)
    tally: Counter[str] = field(default_factory=Counter)
    invalid: list[str] = field(default_factory=list)
    polls: list[str] = field(default_factory=list)
    earlier_polls: list[str] = field(default_factory=list)
    # Of the condition that the look was asked about.
    text_count: int = 0
    text_fresh: int = 0
    text_lines: list[str] = field(default_factory=list)
    gone_count: int = 0
    held: dict[str, str | None] = field(default_factory=dict)
    lag: int = 0
    landed: str | None = None

    @classmethod
    def merge(cls, looks: Sequence[dict[str, Any]], network: Network) -> View:
        top = looks[0]
        view = cls(top["doc"], top["url"], top["title"], top["heading"], loading=top["loading"], busy=network.busy)
        view.subject = without_counts(top["subject"])
        view.idle = not view.busy and all(look["idle"] for look in looks)
        if exchange := network.document(top["url"] if top["url"].startswith("chrome-error:") else top["loaded"]):
            view.status, view.failure, view.posted = exchange.status, exchange.error, exchange.method != "GET"
            view.retry_after = exchange.retry_after
            if top["url"].startswith("chrome-error:"):
                view.url = exchange.url
        for look in looks:
            # Frames from elsewhere are mostly adverts: they can be used, but are no part of the page's state.
            if not look["url"].startswith("http") or origin_of(look["url"]) == origin_of(top["url"]) or look["held"]:
                view.digest += f"{look['digest']:08x}"
                view.content += f"{look['content']:08x}"
                view.sketch += tuple(look["sketch"])
                view.size += look["size"]
                view.passwords += look["passwords"]
                view.password_buttons += tuple(look["password_buttons"])
                view.loading |= look["loading"]
            view._add_activity(look)
        return view

    def _add_activity(self, look: dict[str, Any]) -> None:
        tally = dict(look["tally"])
        self.invalid += tally.pop("invalid")
        self.polls += tally.pop("polls")
        self.earlier_polls += tally.pop("earlierPolls", [])
        self.tally.update(tally)
        self.leaving |= look["leaving"]
        self.notices += look["notices"]
        self.messages += [Message(**message) for message in look["messages"]]
        self.added += look["added"]
        self.timers += look["timers"]
        self.gone_count += look["gone"]
        self.held |= look["held"]
        self.lag = max(self.lag, look["lag"])
        self.landed = self.landed or look["landed"]
        if text := look["text"]:
            self.text_count += text["count"]
            self.text_fresh += text["fresh"]
            self.text_lines += text["lines"]

    @property
    def state(self) -> State:
        return State(self.url, self.title, self.digest, self.sketch, busy=self.busy, idle=self.idle)

    @property
    def words(self) -> str:
        return f"{self.title} {self.heading}"

    @property
    def error(self) -> str:
        """Why this is an error page, or nothing."""
        if self.failure:
            return f"the page did not load ({self.failure})"
        headline = lexicon.quote(f"{self.heading}\n{self.title}", "error_page")
        # Some hosts serve a working single-page app with 404.
        if self.status >= 500 or self.status == 429 or (self.status >= 400 and (headline or self.size < _SHORT_PAGE)):
            return f"the page came with status {self.status}" + (f': "{self.heading}"' if self.heading else "")
        return f'the page says "{headline}"' if headline and self.size < _SHORT_PAGE else ""

    @property
    def asks_for_password(self) -> bool:
        """A login form, as opposed to one that registers or changes a password."""
        if self.passwords != 1:
            return False
        if any(lexicon.says(name, "sign_in") for name in self.password_buttons):
            return True
        about = f"{self.heading} {self.url.partition('?')[0].split('/', 3)[-1]}"
        return lexicon.says(f"{about} {self.title}", "sign_in", "signed_out") and not lexicon.says(about, "sign_up")
