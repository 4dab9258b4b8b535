"""The page as an extension sees it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from unstuck.agent.browser.actuator import Actuator
from unstuck.core.element import Element


class Area:
    """The page, or one element of it. What its input may send is up to the write firewall, as for any action.

    Attributes:
        text: The element's visible text when it was found. It is empty for the page.
        attributes: Its HTML attributes at that time.
    """

    def __init__(self, actuator: Actuator, frame: int | None = None, found: Mapping[str, Any] | None = None) -> None:
        self._actuator, self._frame = actuator, frame
        self._element = Element.from_json({**found["element"], "frame": frame}) if frame and found else None
        self.text: str = found["text"] if found else ""
        self.attributes: Mapping[str, str] = found["attributes"] if found else {}

    async def find(self, css: str) -> list[Area]:
        """The visible elements within it that match, in shadow roots too. The page's frames are searched as well."""
        session = self._actuator.session
        if self._frame and self._element:
            replies = [(self._frame, await session.call(self._frame, "areas", ref=self._element.ref, css=css))]
        else:
            replies = await session.call_all("areas", css=css)
        return [Area(self._actuator, frame, each) for frame, found in replies for each in found]

    async def click(self) -> bool:
        """Clicks the element. False, with no click made, if it is covered, disabled or gone."""
        return bool(self._element and await self._actuator.click(self._element))

    async def hover(self) -> bool:
        """Moves the pointer over the element. False if it is not in view."""
        return bool(self._element and await self._actuator.hover(self._element))

    async def press(self, key: str) -> None:
        """Presses a key, such as `Escape` or `Control+A`, wherever the focus is."""
        await self._actuator.press_key(key)

    async def type(self, text: str) -> None:
        """Types key by key, wherever the focus is."""
        await self._actuator.type_keys(text)
