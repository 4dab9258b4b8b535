"""Screenshots with secrets masked, and perceptual comparison."""

from __future__ import annotations

import asyncio
import io
from pathlib import Path
from typing import Any

from PIL import Image, ImageChops, ImageDraw, ImageFilter
from playwright.async_api import Error

from unstuck.agent.browser.session import Interrupted, Unresponsive
from unstuck.agent.world import World
from unstuck.core.element import Element
from unstuck.core.errors import SetupError

Box = tuple[float, float, float, float]
_OUTLINE = "#7c3aed"
_TILES = 16


async def capture(world: World, *, exact: bool = False) -> Image.Image:
    """The viewport, with every secret masked. Raises Interrupted if the secrets cannot be located."""
    session = world.session
    before = await _secret_boxes(world)
    shot = (
        session.page.screenshot(type="png", caret="initial")
        if exact
        else session.page.screenshot(type="jpeg", quality=80, caret="initial")
    )
    image = Image.open(io.BytesIO(await session.bounded(shot))).convert("RGB")
    draw = ImageDraw.Draw(image)
    # Read twice, as the page may move while the screenshot is taken.
    for left, top, right, bottom in before + await _secret_boxes(world):
        draw.rectangle((left - 2, top - 2, right + 2, bottom + 2), fill="black")
    return image


async def _secret_boxes(world: World) -> list[Box]:
    if not (world.redactor or world.has_typed_code):
        return []
    session, boxes = world.session, []
    answers = dict(await session.call_all("textBoxes"))
    for frame in session.frames():
        texts = answers.get(session.id_of(frame))
        secret = [tuple(box) for text, *box in texts or () if text is None or world.redactor.holds_secret(text)]
        if frame.parent_frame is None:
            boxes += secret
        elif texts is None or secret:
            owner = await session.bounded(frame.frame_element())
            if whole := await session.bounded(owner.bounding_box()):
                boxes.append((whole["x"], whole["y"], whole["x"] + whole["width"], whole["y"] + whole["height"]))
    return boxes


async def try_capture(world: World, outline: Element | None = None) -> Image.Image | None:
    try:
        async with asyncio.timeout(4):
            image = await capture(world)
            if outline and (box := await _box_of(world, outline)):
                ImageDraw.Draw(image).rounded_rectangle(box, 6, outline=_OUTLINE, width=3)
            return image
    except (Interrupted, Unresponsive, Error, TimeoutError):
        return None


async def _box_of(world: World, element: Element) -> Box | None:
    x, y, width, height = element.box
    if element.role != "pixels":
        try:
            frame = world.session.frame(element.frame)
            if not (found := await world.session.call(frame, "boxOf", ref=element.ref)):
                return None
            left, top = await world.session.corner_of(frame)
        except Interrupted:
            return None
        x, y, width, height = found
        x, y = x + left, y + top
    return x - 5, y - 5, x + width + 5, y + height + 5


async def save_picture(world: World, path: Path) -> Image.Image:
    write_picture(image := await capture(world, exact=True), path)
    return image


def write_picture(image: Image.Image, path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        image.save(path, format=None if path.suffix.lower() in (".png", ".jpg", ".jpeg", ".webp") else "PNG")
    except OSError as error:
        raise SetupError(f"cannot write {path}: {error.strerror}", "Check that the folder can be written to.") from None


def measure_picture(image: Image.Image) -> dict[str, float]:
    """Its pHash, and the share of its tiles that are of one colour."""
    edges = image.convert("L").filter(ImageFilter.FIND_EDGES).crop((1, 1, image.width - 1, image.height - 1))
    tiles = edges.point(lambda level: 255 * (level > 24)).resize((_TILES, _TILES), Image.Resampling.BOX)
    return {"phash": _phash(image), "blank": tiles.histogram()[0] / _TILES**2}


def _phash(image: Image.Image) -> int:
    import imagehash

    return int(str(imagehash.phash(image.reduce(4))), 16)


async def perceptual_hash(world: World) -> int | None:
    """The pHash of the viewport, with the regions that change by themselves blanked."""
    if not (image := await try_capture(world)):
        return None
    draw = ImageDraw.Draw(image)
    try:
        boxes: list[Any] = await world.session.call(None, "volatileBoxes")
    except (Interrupted, Unresponsive):
        return None
    for box in boxes:
        draw.rectangle(box, fill="white")
    return _phash(image)


def differ(one: Image.Image, other: Image.Image) -> bool:
    """Whether any small tile changed. A pHash would miss one digit or one tick."""
    if one.size != other.size:
        return True
    tiles = ImageChops.difference(one, other).convert("L").reduce(8)
    return tiles.point(lambda level: 255 * (level > 12)).getbbox() is not None


async def changed_since_reading(world: World) -> bool:
    return world.picture is None or differ(world.picture, await capture(world, exact=True))
