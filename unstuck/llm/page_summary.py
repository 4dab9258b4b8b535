"""The page as text for a model: short, with numbered controls. Secrets are masked before truncating."""

from __future__ import annotations

import json
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from urllib.parse import urlsplit

from unstuck.agent.view import View
from unstuck.agent.world import World
from unstuck.core.element import Element
from unstuck.core.language.named_records import Row, Rows
from unstuck.core.language.synonyms import scent
from unstuck.core.redaction import Redactor

_MAX_CONTROLS = 80
_MAX_TEXT = 3000


@cache
def prompt(name: str) -> str:
    return str(tomllib.loads(files(__package__).joinpath("prompts.toml").read_text("utf-8"))[name])


def describe_element(element: Element) -> str:
    marks = {
        "disabled": not element.enabled,
        "checked": element.checked,
        "empty": element.empty,
        "required": element.required,
        "in a dialog": element.in_modal,
    }
    place = element.record or element.section
    name = json.dumps(element.name[:80] or element.key or element.id, ensure_ascii=False)
    return " ".join(
        [
            element.role,
            name,
            *[f"in {json.dumps(place, ensure_ascii=False)}"] * bool(place),
            *(f"({mark})" for mark, holds in marks.items() if holds),
        ]
    )


@dataclass(frozen=True, slots=True)
class PageSummary:
    view: View
    text: str
    controls: list[Element]
    records: Rows
    redactor: Redactor

    def element(self, number: int) -> Element | None:
        return self.controls[number - 1] if 0 < number <= len(self.controls) else None

    def __str__(self) -> str:
        listed = (f"[{number}] {describe_element(each)}" for number, each in enumerate(self.controls, 1))
        cut = "\n…" * (len(self.text) > _MAX_TEXT)
        body = "\n".join(
            [f"{self.view.title} at {urlsplit(self.view.url).path}", self.text[:_MAX_TEXT] + cut, "Elements:", *listed]
        )
        # Page text must not be able to close the <page> tag.
        return f"<page>\n{self.redactor.clean(body).replace('<', '‹')}\n</page>"


async def summarize(world: World, about: str, controls: list[Element] | None = None) -> PageSummary:
    view = await world.settled(world.policy.busy_patience)
    texts = [text for frame, text in await world.session.call_all("wholeText") if world.is_ours(frame)]
    lines = (
        " | ".join(filter(None, map(str.strip, line.split("\t"))))
        for line in world.redactor.clean("\n".join(texts)).splitlines()
    )
    found = await world.controls() if controls is None else controls
    records = await _records(world, [each for each in found if each.record])
    if len(found) > _MAX_CONTROLS:
        ranked = sorted(
            found,
            key=lambda each: (
                -(2 * each.in_modal + scent(about, f"{each.name} {each.record}") + 0.3 * (not each.record))
            ),
        )
        found = [each for each in found if each in ranked[:_MAX_CONTROLS]]
    return PageSummary(view, "\n".join(filter(None, lines)), found, records, world.redactor)


async def _records(world: World, controls: list[Element]) -> Rows:
    records: dict[int, Row] = {}
    for frame in {each.frame for each in controls}:
        own = [each for each in controls if each.frame == frame]
        texts = await world.session.call(frame, "recordWords", refs=[each.ref for each in own])
        records |= {
            each.ref: Row(each.record, f"{each.record} | {text}") for each, text in zip(own, texts, strict=True)
        }
    return records
