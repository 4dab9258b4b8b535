"""Turns what drawing.js reports into one picture of a tab, with secrets masked."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

from unstuck.agent.browser.session import Session
from unstuck.core.redaction import MASK, Redactor

# Each frame's number, with its reply from `draw`.
FrameDrawings = Sequence[tuple[int, Any]]
Shape = list[Any]
_WORDS = 4


class Drawings:
    def __init__(self, session: Session, redactor: Redactor) -> None:
        self._session, self._redactor = session, redactor
        # The last shapes of each frame, which the page leaves out while they have not changed.
        self._shapes: dict[str, list[Shape | int]] = {}

    @property
    def known(self) -> list[str]:
        return list(self._shapes)

    async def compose(self, frames: FrameDrawings) -> list[dict[str, Any]]:
        """A layer for the top frame, and one for the frame that holds the target."""
        drawn = [(frame, each) for frame, each in frames if each]
        self._shapes = {each["id"]: each["shapes"] or self._shapes.get(each["id"], []) for _, each in drawn}
        layers = []
        for frame, each in drawn:
            shapes = [each["values"][shape] if isinstance(shape, int) else shape for shape in self._shapes[each["id"]]]
            x, y = await self._session.corner_of(self._session.frame(frame))
            at = [x, y + each["top"] - drawn[0][1]["top"]]
            kept = {name: each[name] for name in ("size", "background", "styles", "target")}
            layers.append(
                {**kept, "at": at, "shapes": [each for each in mask_shapes(shapes, self._redactor) if each[2]]}
            )
        return layers


def mask_shapes(shapes: list[Shape], redactor: Redactor) -> list[Shape]:
    """A secret may be split over lines or inline elements, so the texts are also searched as one."""
    if not redactor:
        return shapes
    places = [index for index, shape in enumerate(shapes) if isinstance(shape[_WORDS], str)]
    texts, shapes = [shapes[index][_WORDS] for index in places], list(shapes)
    for hit in {*_touched(texts, "", redactor), *_touched(texts, "\n", redactor)}:
        shape = shapes[places[hit]]
        shapes[places[hit]] = [*shape[:_WORDS], MASK, *shape[_WORDS + 1 :]]
    return shapes


def _touched(texts: Sequence[str], between: str, redactor: Redactor) -> Iterator[int]:
    for start, end in redactor.spans(between.join(texts)):
        ends = accumulate(len(text) + len(between) for text in texts)
        yield from (
            index for index, last in enumerate(ends) if last > start and last - len(texts[index]) < end + len(between)
        )
