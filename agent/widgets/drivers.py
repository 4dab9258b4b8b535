"""The widget drivers that extensions have added."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from unstuck.agent.area import Area

# Enters a value, and returns the one that the widget then shows.
Driver = Callable[["Area", str], Awaitable[str | None]]
# By the CSS selector of the widget's outermost element.
DRIVERS: dict[str, Driver] = {}
