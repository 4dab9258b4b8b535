"""What earlier runs remember of a step's element, adapted to the current row."""

from __future__ import annotations

import contextlib
import re
from dataclasses import asdict, replace
from urllib.parse import urlsplit

from unstuck.agent.progress import Progress
from unstuck.core.element import Element
from unstuck.core.language.words import unnumbered
from unstuck.core.ports import ElementMemory
from unstuck.core.safety.gate import origin_of
from unstuck.core.templates import generalise, specialise

_TEXT_ATTRIBUTES = ("name", "aliases", "id", "key", "testid", "href", "record", "section")


def page_pattern(url: str) -> str:
    return re.sub(r"[^/]*\d[^/]*", "#", urlsplit(url).path)


def to_remember(element: Element, progress: Progress) -> Element:
    # A very short value may match by chance, so it counts only as a name or as part of the target.
    words = {
        name: value
        for name, value in progress.goal.row.items()
        if len(value) > 2 or value in (element.name, element.record) or value in str(progress.step.target)
    }
    templated = generalise({name: getattr(element, name) for name in _TEXT_ATTRIBUTES}, words)
    return Element.from_json({**element.to_json(), **templated, "ref": 0, "frame": 0, "effect": "", "checked": None})


def recall(memory: ElementMemory, progress: Progress, *, this_page_only: bool = False) -> list[Element]:
    here = page_pattern(progress.view.url)
    known = []
    for page, element in sorted(
        memory.recall(origin_of(progress.view.url), progress.goal.key), key=lambda pair: pair[0] != here
    ):
        if page == here or not this_page_only:
            with contextlib.suppress(KeyError):
                known.append(Element.from_json(specialise(asdict(element), progress.goal.row)))
    return known


def without_numbered_address(element: Element, progress: Progress) -> Element:
    """Ignores the numbers in the href of a link that is targeted by id or in a loop, as they may differ each time."""
    target = progress.step.target
    named = bool(target and (target.testid or re.fullmatch(r"\w*#[\w-]+|\[data-testid=[^]]+\]", target.css or "")))
    if named and target and target.locator:
        # A script has no way to say that the count in a label may change.
        element = replace(element, name=unnumbered(element.name), aliases=())
    return replace(element, href=unnumbered(element.href)) if named or progress.goal.in_loop else element
