"""Reads the words in a picture, with RapidOCR from the `vision` extra."""

from __future__ import annotations

from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from unstuck.core.element import Element

if TYPE_CHECKING:
    from PIL.Image import Image

_MIN_CONFIDENCE = 0.8


def is_installed() -> bool:
    return bool(find_spec("rapidocr") and find_spec("onnxruntime"))


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(params={"Global.log_level": "critical", "Global.use_cls": False})


def read(picture: Image) -> list[Element]:
    """Each line of text, as an element whose box is in the picture's pixels."""
    found = _engine()(picture)
    words = []
    for number, (text, score) in enumerate(zip(found.txts or (), found.scores or (), strict=True)):
        (left, top), (right, bottom) = found.boxes[number].min(0).tolist(), found.boxes[number].max(0).tolist()
        if score >= _MIN_CONFIDENCE:
            words.append(Element(-1 - number, role="pixels", name=text, box=(left, top, right - left, bottom - top)))
    return words
