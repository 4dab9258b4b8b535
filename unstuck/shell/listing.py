"""What a page offers, as lines of text and as a picture with numbers."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from textwrap import shorten
from typing import Any

from unstuck.agent.locate.catalog import list_page
from unstuck.agent.world import World
from unstuck.human.offers import as_offer

Offer = Mapping[str, Any]
_GROUPS = {"message": "Messages", "dialog": "In the dialog", "page": "Controls", "table": "Tables"}
_TALLEST = 4000
_COLOUR = "#7c3aed"
_MOST_OPTIONS = 8


@dataclass(frozen=True, slots=True)
class PageListing:
    title: str
    url: str
    # In the order of the lines, so that one's number is its index plus one.
    offers: list[dict[str, Any]]
    rows_left_out: int

    def lines(self, finding: str) -> Iterator[str]:
        """`finding` says how to ask for particular words."""
        yield from (self.title, self.url) if self.title else (self.url,)
        width, group = min(max((len(each["step"]) for each in self.offers), default=0), 60), None
        for number, offer in enumerate(self.offers, 1):
            if group != (group := _GROUPS.get(_group(offer), "Navigation")):
                yield from ("", group)
            yield f"{number:>4}  {offer['step']:{width}}  {_remark(offer)}".rstrip()
        if not self.offers:
            yield "Nothing was found."
        if self.rows_left_out:
            yield from ("", f"{self.rows_left_out} more rows are left out. To see one, give {finding}.")


async def take_listing(
    world: World, words: str = "", picture: Path | None = None, *, is_whole: bool = False
) -> PageListing:
    """Unless it `is_whole`, only the first rows of a long list are in it."""
    async with _whole_page(world) if picture else contextlib.nullcontext():
        view = await world.settled(world.policy.busy_patience, timers=500)
        catalog = await list_page(world, words, folds_rows=not is_whole)
        order = [*_GROUPS, "navigation"]
        offers = sorted((as_offer(world, each) for each in catalog.entries), key=lambda each: order.index(_group(each)))
        if picture:
            await _save_labelled(world, offers, picture)
    return PageListing(world.redactor.clean(view.title), world.redactor.clean(view.url), offers, catalog.rows_left_out)


def _group(offer: Offer) -> str:
    return str(offer["place"] if offer["kind"] == "control" else offer["kind"])


def _remark(offer: Offer) -> str:
    if offer["kind"] == "table":
        return f"{offer['rows']} rows: {', '.join(offer.get('columns', ()))}"
    if offer["kind"] == "message":
        return ""
    options, value = offer.get("options", []), offer.get("value") if "checked" not in offer else ""
    parts = [
        offer["role"],
        "disabled" * (not offer["enabled"]),
        "on" * bool(offer.get("checked")),
        value and f'holds "{shorten(value, 40, placeholder="…")}"',
        # A target that has no words says little of what it is.
        offer.get("href", "")[-60:] if isinstance(offer["target"], Mapping) and "nth" in offer["target"] else "",
        " | ".join(options[:_MOST_OPTIONS]) + " | …" * (len(options) > _MOST_OPTIONS),
    ]
    return ", ".join(filter(None, parts))


@contextlib.asynccontextmanager
async def _whole_page(world: World) -> AsyncIterator[None]:
    """Secrets are masked by their place in the window, so the window is made as tall as the page."""
    session, size = world.session, world.session.page.viewport_size
    height = min(await session.call(None, "pageHeight"), _TALLEST)
    if not size or height <= size["height"]:
        yield
        return
    await session.page.set_viewport_size({**size, "height": height})
    try:
        yield
    finally:
        await session.page.set_viewport_size(size)


async def _save_labelled(world: World, offers: Sequence[Offer], path: Path) -> None:
    from PIL import ImageDraw, ImageFont

    from unstuck.agent.pixels import capture, write_picture

    image = await capture(world, exact=True)
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(11)
    boxes = {number: offer["box"] for number, offer in enumerate(offers, 1) if "box" in offer}
    boxes = {number: box for number, box in boxes.items() if box[2] and box[0] + box[2] > 0 and box[1] + box[3] > 0}
    for x, y, width, height in boxes.values():
        draw.rectangle((x, y, x + width, y + height), outline=_COLOUR)
    for number, (x, y, _, _) in boxes.items():
        wide = draw.textlength(str(number), font) + 4
        left, top = max(0, x - wide + 2), max(0, y - 7)
        draw.rounded_rectangle((left, top, left + wide, top + 13), 3, fill=_COLOUR)
        draw.text((left + 2, top), str(number), "white", font)
    write_picture(image, path)
