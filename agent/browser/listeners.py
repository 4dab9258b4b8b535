"""Makes a listener cheap enough for events that come by the thousand."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any


def with_signature(listener: Callable[[Any], object]) -> Callable[[Any], Any]:
    """Playwright asks for a listener's signature at each event, which otherwise costs more than the listener."""

    def listen(subject: Any) -> object:
        return listener(subject)

    vars(listen)["__signature__"] = inspect.signature(listen)
    return listen
