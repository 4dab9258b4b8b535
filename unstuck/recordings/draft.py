"""A task in the making, from a recording or from watching a person."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from unstuck.core.language import lexicon
from unstuck.core.task import Place
from unstuck.recordings.source import Entry

_CARD = re.compile(r"card.?(number|no)|cc.?num|\bcv[vc]", re.IGNORECASE)


class Unsupported(Exception):
    """Something in a recording that no step can do."""


def literal(text: str) -> str:
    return text.replace("${", "$${")


def is_private(words: str) -> bool:
    return lexicon.says(words, "password") or bool(_CARD.search(words) or re.search("passw|pwd", words, re.IGNORECASE))


def step_at(place: Place, keys: dict[str, Any], comment: str = "") -> Entry:
    step = Entry({key: value for key, value in keys.items() if value is not None})
    step.place, step.comment = place, comment
    return step


@dataclass
class Draft:
    name: str
    place: Place
    # A recording names its tabs and presses its keys.
    is_recording: bool = True
    steps: list[Entry] = field(default_factory=list)
    base: str = ""
    secrets: dict[str, str | None] = field(default_factory=dict)
    # What the task does without, and what it cannot do without. Each has its place.
    notes: list[str] = field(default_factory=list)
    gaps: list[tuple[Place, str]] = field(default_factory=list)

    def note(self, place: Place, words: str) -> None:
        self.notes.append(f"{place}: {words}")

    def gap(self, place: Place, words: str) -> Entry:
        """The step that stands where one could not be carried over, so that the task cannot pass without it."""
        self.gaps.append((place, words))
        return step_at(place, {"stop": literal(f"Write this step by hand: {words}")}, "NOT CARRIED OVER")

    def address(self, url: str) -> str:
        """The first site becomes a variable, so that the task can be pointed at another."""
        try:
            parts = urlsplit(url)
        except ValueError:
            raise Unsupported("its address is not valid") from None
        if parts.scheme not in ("http", "https", "file"):
            raise Unsupported(f"it opens {url[:60]}, which is not a web address")
        if parts.password:
            url = url.replace(f":{parts.password}@", f":{self.secret('password', parts.password)}@", 1)
        elif parts.scheme != "file" and "${" not in parts.netloc:
            origin = url[: len(parts.scheme) + 3 + len(parts.netloc)]
            self.base = self.base or origin
            return "${base}" + url[len(origin) :] if origin == self.base else url
        return url

    def secret(self, words: str, value: str | None) -> str:
        """The reference to a secret that has this value."""
        kind = "CARD" if _CARD.search(words) else "PASSWORD"
        known = [name for name in self.secrets if name.startswith(kind)]
        name = next(
            (each for each in known if self.secrets[each] == value), f"{kind}_{len(known) + 1}" if known else kind
        )
        self.secrets[name] = value
        return f"${{{name}}}"

    def as_task(self) -> Entry:
        steps, start = self.steps, None
        if (
            steps
            and list(steps[0]) == ["goto"]
            and len(steps) > 1
            and not re.search(r"\$\{(?!base})", steps[0]["goto"])
        ):
            start, steps = steps[0]["goto"], steps[1:]
        habits = {"follow_tabs": False, "keystrokes": True} if self.is_recording else {}
        head = {"name": literal(self.name), "start": start, "vars": {"base": self.base} if self.base else None}
        return step_at(self.place, {**head, "secrets": list(self.secrets) or None, **habits, "steps": steps})
