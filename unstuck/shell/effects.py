"""What one line of the shell changed and sent, and the `expect` that would check for it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from textwrap import shorten
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from unstuck.agent.verify.conditions import holds_now
from unstuck.agent.view import View
from unstuck.agent.world import World
from unstuck.core.incident import with_values
from unstuck.core.task import Condition

_MOST_LINES = 6
# What is likely to be different next time: a quotation, or a word with a digit in it.
_VARIES = r"""[“"«„'‘][^”"»“'’]*[”"»“'’]|\S*\d\S*"""
_SHORTEST, _LONGEST = 4, 60


@dataclass(frozen=True, slots=True)
class PageState:
    view: View
    lines: Sequence[str]
    # How many writes the run had sent or held.
    writes: int

    @classmethod
    async def now(cls, world: World) -> PageState:
        view = await world.settled(world.policy.busy_patience, timers=100)
        texts = [text for frame, text in await world.session.call_all("wholeText") if world.is_ours(frame)]
        lines = [" ".join(line.split()) for text in texts for line in text.splitlines() if line.strip()]
        return cls(view, lines, len(world.session.firewall.log.rows()))

    def shows(self, text: str) -> bool:
        return any(text.casefold() in line.casefold() for line in self.lines)


@dataclass(frozen=True, slots=True)
class LineEffect:
    before: PageState
    after: PageState
    writes: Sequence[Mapping[str, Any]]

    @classmethod
    async def since(cls, world: World, before: PageState) -> LineEffect:
        after = await PageState.now(world)
        return cls(before, after, world.session.firewall.log.rows()[before.writes :])

    @property
    def added(self) -> list[str]:
        known = set(self.before.lines)
        return [line for line in dict.fromkeys(self.after.lines) if line not in known]

    @property
    def _messages(self) -> list[str]:
        """The good ones first. One that the last step showed too counts again on a new page."""
        view, is_new_page = self.after.view, self.after.view.doc != self.before.view.doc
        new = [each for each in view.messages if is_new_page or not self.before.shows(each.text)]
        return [
            each.text for each in sorted(new, key=lambda each: each.tone != "good") if each.tone in ("good", "plain")
        ]

    def lines(self) -> Iterator[tuple[str, str]]:
        """Pairs of a label and a text."""
        for write in self.writes:
            label = "held" if write["fate"] == "held" else "sent"
            fate = {"held": "", "done": ", accepted", "unknown": ", outcome unknown"}.get(write["fate"], ", refused")
            address = urlsplit(write["address"])._replace(scheme="", netloc="").geturl()
            yield label, f"{write['method']} {address[:120]}{with_values(write)}{fate}"
        view, messages = self.after.view, [str(each) for each in self.after.view.messages]
        if view.url != self.before.view.url:
            yield "page", f"{view.heading or view.title}  {view.url}".strip()
        is_news = view.doc != self.before.view.doc
        yield from (("message", each) for each in dict.fromkeys(messages) if is_news or not self.before.shows(each))
        added = [line for line in self.added if line not in messages and line != view.heading]
        yield from (("new", shorten(line, 110, placeholder=" …")) for line in added[:_MOST_LINES])
        if len(added) > _MOST_LINES:
            yield "", f"and {len(added) - _MOST_LINES} more lines, which `text` shows"

    async def proposal(self, world: World, entered: Iterable[str]) -> Condition | None:
        """Words that the action brought about, and that do not depend on the record or on the values `entered`."""
        view, messages = self.after.view, self._messages
        values = {*entered, *(value for _, value in parse_qsl(urlsplit(view.url).query))}
        own = (rf"(?<!\w){re.escape(each)}(?!\w)" for each in values if len(each) > 1)
        varies = re.compile("|".join([_VARIES, *own]), re.IGNORECASE)
        headings = [each for each in view.subject.split(" | ") if each not in self.before.view.subject.split(" | ")]
        # The first heading may be that of a sidebar, so the one that the page's title has comes first.
        headings.sort(key=lambda each: each.casefold() not in view.title.casefold())
        for line in (*messages, *headings, *self.added[:40]):
            parts = sorted((each.strip(" .,:;!?-–—()•»›") for each in varies.split(line)), key=len, reverse=True)
            # One word of a line that varies is mostly a label.
            for part in (each for each in parts if len(parts) == 1 or " " in each or line in messages):
                part = shorten(part, _LONGEST, placeholder="")
                is_new = line in messages or not self.before.shows(part)
                is_usable = len(part) >= _SHORTEST and is_new and not world.redactor.holds_secret(part)
                if is_usable and await holds_now(world, Condition(text=part)):
                    return Condition(text=part)
        path = max(re.split(r"[^/]*\d[^/]*", urlsplit(view.url).path), key=len)
        return Condition(url=path) if len(path) > 1 and path not in self.before.view.url else None

    def has_brought_about(self, condition: Condition) -> bool:
        """Whether a condition that holds now can be the action's own `expect`, which must not have held before."""
        before, text = self.before, condition.text
        is_new_text = text and (
            not before.shows(text) or any(text.casefold() in each.casefold() for each in self._messages)
        )
        return bool(
            is_new_text
            or (condition.gone and before.shows(condition.gone))
            or (condition.url and condition.url not in before.view.url)
            or (condition.title and condition.title.casefold() not in before.view.title.casefold())
            or not condition.is_worded
        )
