"""One look at a tab, over all its frames. It is never edited: a later look is a new View."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from types import MappingProxyType
from typing import Any

from unstuck.agent.browser.network import Network
from unstuck.core.language import lexicon
from unstuck.core.safety.gate import origin_of
from unstuck.core.safety.replies import Exchange
from unstuck.core.trace import State

# One frame's reply from look.js.
Look = Mapping[str, Any]
# An error page says little else.
_SHORT_PAGE = 600


def without_counts(heading: str) -> str:
    """Inbox (3) is Inbox (4), where Claim 41 is not Claim 42."""
    return re.sub(r"\s*[(\[]\d+[^)\]]*[)\]]|^\d+ (?=\w+s\b)", "", heading)


@dataclass(frozen=True, slots=True)
class Message:
    text: str
    # By its markup: "good", "bad", "plain", "alert" for that role alone, or "suspect" for a class name alone.
    tone: str
    # The label of the field that it is about.
    field: str = ""
    # Keys for the fields of its form, and whether they are all empty.
    form: Sequence[int] = ()
    blank: bool = False
    in_dialog: bool = False
    # It is amber, or named as a warning.
    warns: bool = False
    # It may be no answer at all, as a red field or a preview's frame may not. So it proves no rejection.
    is_weak: bool = False

    def __str__(self) -> str:
        return f"{self.field}: {self.text}" if self.field and self.field not in self.text else self.text


@dataclass(frozen=True, slots=True)
class Timer:
    """A timer of the page that may yet do something. Times are in milliseconds."""

    # The id of the dispatch that set it off, or 0 for the page's load.
    action: int
    delay: int
    left: int
    # It belongs to a clock or a poll.
    repeats: bool = False
    # It was set as a message appeared, as a toast's timeout is.
    with_message: bool = False
    # One like it has fired, and neither a request nor new content followed.
    inert: bool = False


@dataclass(frozen=True, slots=True)
class View:
    # Changes with each new document.
    doc: str = ""
    url: str = ""
    title: str = ""
    heading: str = ""
    digest: str = ""
    # Its main headings, without those of dialogs.
    subject: str = ""
    # A digest of its text alone.
    content: str = ""
    sketch: tuple[int, ...] = ()
    size: int = 0
    # How many style rules the top frame has.
    styles: int = 0
    # How the document came: its status, and whether by POST.
    status: int = 200
    failure: str = ""
    # The kind of HTTP authentication that its reply asked for.
    challenge: str = ""
    posted: bool = False
    retry_after: float | None = None
    passwords: int = 0
    password_buttons: tuple[str, ...] = ()
    loading: bool = False
    leaving: bool = False
    idle: bool = False
    # Its markup has the browser load a page within five seconds.
    refreshes: bool = False
    # Seconds until its first timer.
    due_in: float = 0.0
    busy: bool = False
    # Script has kept the page's thread busy.
    computing: bool = False
    awaits_socket: bool = False
    # It has just loaded, and its scripts are setting to work.
    starting: bool = False
    scheduled: tuple[Timer, ...] = ()
    notices: tuple[str, ...] = ()
    # The line that a database's driver or a crash has printed into the page.
    printed_error: str = ""
    # The row that was clicked, and the other one that its dialog names.
    mistaken: tuple[str, ...] = ()
    # The same of a native `confirm`, which was therefore answered with no.
    declined: tuple[str, ...] = ()
    # It has not changed since the last action's write was answered.
    ignores_reply: bool = False
    # Since the last action began.
    messages: tuple[Message, ...] = ()
    added: tuple[str, ...] = ()
    timers: tuple[int, ...] = ()
    tally: Mapping[str, int] = field(default_factory=Counter)
    invalid: tuple[str, ...] = ()
    polls: tuple[str, ...] = ()
    earlier_polls: tuple[str, ...] = ()
    flushes: tuple[str, ...] = ()
    # The address of the socket, for each frame that the page sent, and for each that its permit held.
    socket_sends: tuple[str, ...] = ()
    held_socket_sends: tuple[str, ...] = ()
    # About the condition that the look was given.
    text_count: int = 0
    text_fresh: int = 0
    text_lines: tuple[str, ...] = ()
    # The new lines next to its text.
    text_beside: tuple[str, ...] = ()
    # A message that held its text and was added since the action began, whether or not it is still there.
    text_flashed: str = ""
    gone_count: int = 0
    # What each field that the task has set holds now.
    held: Mapping[str, str | None] = field(default_factory=dict)
    lag: int = 0
    # Whether the last click reached its element. See pointer.js.
    landed: str | None = None

    @classmethod
    def merge(cls, looks: Sequence[Look], network: Network) -> View:
        """The top frame's look comes first."""
        network.note_polled(_joined(looks, "polled"))
        top, busy = looks[0], network.busy
        is_browser_error = top["url"].startswith("chrome-error:")
        document = network.document(top["url"] if is_browser_error else top["loaded"])
        return cls(
            doc=top["doc"],
            url=document.url if document and is_browser_error else top["url"],
            title=top["title"],
            styles=top.get("styles", 0),
            refreshes=top.get("refreshes", False),
            heading=top["heading"],
            subject=without_counts(top["subject"]),
            busy=busy,
            idle=not busy and all(look["idle"] for look in looks),
            due_in=min(look.get("due_in", 0.0) for look in looks),
            **(_arrival(document) if document else {}),
            **_state([look for look in looks if _is_part_of(top, look)]),
            **_activity(looks),
            **_answers(looks),
        )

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
        if self._has_error_status:
            return f"the page came with status {self.status}" + (f': "{self.heading}"' if self.heading else "")
        return f'the page says "{self._headline}"' if self._headline and self.is_short else ""

    @property
    def error_quote(self) -> str:
        """An error page's own words."""
        return "" if self.failure else self.heading if self._has_error_status else self._headline

    @property
    def asks_for_password(self) -> bool:
        """A login form, as opposed to one that registers or changes a password."""
        if self.passwords != 1:
            return False
        if any(lexicon.says(name, "sign_in") for name in self.password_buttons):
            return True
        about = f"{self.heading} {self.url.partition('?')[0].split('/', 3)[-1]}"
        return lexicon.says(f"{about} {self.title}", "sign_in", "signed_out") and not lexicon.says(about, "sign_up")

    @property
    def is_short(self) -> bool:
        return self.size < _SHORT_PAGE

    def has_brought(self, text: str) -> bool:
        """Whether one of the lines that the last action added is in this text, such as a dialog's."""
        return any(" ".join(line.split()) in text for line in self.added)

    def has_timer_within(self, ms: int) -> bool:
        return any(left <= ms for left in self.timers)

    @property
    def _headline(self) -> str:
        printed = "" if self.heading else self.printed_error
        return lexicon.quote(f"{self.heading}\n{self.title}", "error_page") or printed

    @property
    def _has_error_status(self) -> bool:
        # Some hosts serve a working single-page app with 404.
        looks_broken = self.status >= 400 and (bool(self._headline) or self.is_short)
        return self.status >= 500 or self.status == 429 or looks_broken


def _is_part_of(top: Look, look: Look) -> bool:
    """Frames from elsewhere are mostly adverts: they can be used, but are no part of the page's state."""
    return not look["url"].startswith("http") or origin_of(look["url"]) == origin_of(top["url"]) or bool(look["held"])


def _joined(looks: Sequence[Look], key: str) -> tuple[Any, ...]:
    return tuple(chain.from_iterable(look.get(key, ()) for look in looks))


def _arrival(document: Exchange) -> dict[str, Any]:
    return {
        "status": document.status,
        "failure": document.error,
        "challenge": document.challenge,
        "posted": document.method != "GET",
        "retry_after": document.retry_after,
    }


def _state(looks: Sequence[Look]) -> dict[str, Any]:
    return {
        "digest": "".join(f"{look['digest']:08x}" for look in looks),
        "content": "".join(f"{look['content']:08x}" for look in looks),
        "sketch": _joined(looks, "sketch"),
        "size": sum(look["size"] for look in looks),
        "passwords": sum(look["passwords"] for look in looks),
        "password_buttons": _joined(looks, "password_buttons"),
        "loading": any(look["loading"] for look in looks),
        "computing": any(look.get("computing") for look in looks),
        "awaits_socket": any(look.get("awaits_socket") for look in looks),
        "starting": any(look.get("starting") for look in looks),
        "scheduled": tuple(Timer(**timer) for timer in _joined(looks, "scheduled")),
    }


def _activity(looks: Sequence[Look]) -> dict[str, Any]:
    tallies, counts = [look["tally"] for look in looks], Counter[str]()
    for tally in tallies:
        counts.update({name: count for name, count in tally.items() if not isinstance(count, list)})
    return {
        "tally": MappingProxyType(counts),
        "invalid": _joined(tallies, "invalid"),
        "polls": _joined(tallies, "polls"),
        "earlier_polls": _joined(tallies, "earlierPolls"),
        "flushes": _joined(tallies, "flushes"),
        "socket_sends": _joined(tallies, "frames"),
        "held_socket_sends": _joined(looks, "held_frames"),
        "leaving": any(look["leaving"] for look in looks),
        "notices": _joined(looks, "notices"),
        "printed_error": next(filter(None, (look.get("printed_error") for look in looks)), ""),
        "mistaken": tuple(next(filter(None, (look.get("mistaken") for look in looks)), ())),
        "declined": tuple(next(filter(None, (look.get("declined") for look in looks)), ())),
        "ignores_reply": any(look.get("ignores_reply") for look in looks),
        "messages": tuple(Message(**message) for message in _joined(looks, "messages")),
        "added": _joined(looks, "added"),
        "timers": _joined(looks, "timers"),
        "lag": max(look["lag"] for look in looks),
        "landed": next((look["landed"] for look in looks if look["landed"]), None),
    }


def _answers(looks: Sequence[Look]) -> dict[str, Any]:
    texts = [look["text"] for look in looks if look["text"]]
    return {
        "text_count": sum(text["count"] for text in texts),
        "text_fresh": sum(text["fresh"] for text in texts),
        "text_lines": _joined(texts, "lines"),
        "text_beside": _joined(texts, "beside"),
        "text_flashed": next(filter(None, (text.get("flashed") for text in texts)), ""),
        "gone_count": sum(look["gone"] for look in looks),
        "held": MappingProxyType({key: value for look in looks for key, value in look["held"].items()}),
    }
