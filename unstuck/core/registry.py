"""Tables that are filled from a package's files, so that adding an entry is adding a file."""

from __future__ import annotations

import importlib
import pkgutil
from types import ModuleType
from typing import Any


def discover(package: ModuleType, attribute: str) -> dict[str, Any]:
    """Each public module's `attribute`, by the module's name. `if_.py` gives `if`."""
    names = (each.name for each in pkgutil.iter_modules(package.__path__) if not each.name.startswith("_"))
    return {
        name.removesuffix("_"): getattr(importlib.import_module(f"{package.__name__}.{name}"), attribute)
        for name in names
    }
