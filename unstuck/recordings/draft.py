"""A task under construction, from a recording file or from `unstuck record`."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from unstuck.core.language import lexicon
from unstuck.core.task import Place
from unstuck.recordings.source import SourceObject

_CARD = re.compile(r"card.?(number|no)|cc.?num|\bcv[vc]", re.IGNORECASE)


class Unsupported(Exception):
    """A recorded action that has no equivalent step."""


def literal(text: str) -> str:
    return text.replace("${", "$${")


def is_private(words: str) -> bool:
    return lexicon.says(words, "password") or bool(_CARD.search(words) or re.search("passw|pwd", words, re.IGNORECASE))


def step_at(place: Place, keys: dict[str, Any], comment: str = "") -> SourceObject:
    step = SourceObject({key: value for key, value in keys.items() if value is not None})
    step.place, step.comment = place, comment
    return step


@dataclass
class Draft:
    name: str
    place: Place
    # Recording files switch tabs explicitly and type key by key, so their tasks must too.
    is_recording: bool = True
    steps: list[SourceObject] = field(default_factory=list)
    base: str = ""
    secrets: dict[str, str | None] = field(default_factory=dict)
    # Notes are harmless omissions. Gaps are steps that could not be converted, and they stop the task.
    notes: list[str] = field(default_factory=list)
    gaps: list[tuple[Place, str]] = field(default_factory=list)

    def note(self, place: Place, words: str) -> None:
        self.notes.append(f"{place}: {words}")

    def gap(self, place: Place, words: str) -> SourceObject:
        """Return a `stop` step in place of one that could not be converted, so that the task cannot pass."""
        self.gaps.append((place, words))
        return step_at(place, {"stop": literal(f"Write this step by hand: {words}")}, "NOT CARRIED OVER")

    def address(self, url: str) -> str:
        """Replace the first origin with `${base}`, so that the task can be pointed at another site."""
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
        """Register the value as a secret, and return its `${NAME}` reference."""
        kind = "CARD" if _CARD.search(words) else "PASSWORD"
        known = [name for name in self.secrets if name.startswith(kind)]
        name = next(
            (each for each in known if self.secrets[each] == value), f"{kind}_{len(known) + 1}" if known else kind
        )
        self.secrets[name] = value
        return f"${{{name}}}"

    def as_task(self) -> SourceObject:
        steps, start = self.steps, None
        if (
            steps
            and list(steps[0]) == ["goto"]
            and len(steps) > 1
            and not re.search(r"\$\{(?!base})", steps[0]["goto"])
        ):
            start, steps = steps[0]["goto"], steps[1:]
        input_settings = {"follow_tabs": False, "keystrokes": True} if self.is_recording else {}
        head = {"name": literal(self.name), "start": start, "vars": {"base": self.base} if self.base else None}
        return step_at(self.place, {**head, "secrets": list(self.secrets) or None, **input_settings, "steps": steps})
