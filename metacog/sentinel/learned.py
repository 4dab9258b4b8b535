"""Feeds recent steps to the learned detectors. Imports numpy only when their signals are first needed."""

from __future__ import annotations

from collections import deque
from pathlib import Path
from typing import TYPE_CHECKING

from unstuck.core.incident import Signal
from unstuck.metacog.sentinel.effects import WINDOW, Effect

if TYPE_CHECKING:
    from unstuck.metacog.sentinel.models import AnomalyModel


class Learned:
    def __init__(self, model: str | Path | AnomalyModel | None = None, *, lstm: bool = True) -> None:
        self._window: deque[tuple[bool, ...]] = deque(maxlen=WINDOW)
        self._lstm = lstm
        if isinstance(model, str | Path):
            from unstuck.metacog.sentinel.models import load_model

            model = load_model(model)
        self.own_model: AnomalyModel | None = model

    def take(self, effect: Effect) -> None:
        self._window.append(effect.features)

    def signals(self) -> tuple[Signal, ...]:
        if len(self._window) < WINDOW:
            return ()
        from unstuck.metacog.sentinel.models import shipped_model

        lstm, forest = (self.own_model or shipped_model()).signals(self._window)
        return (lstm, forest) if self._lstm else (forest,)
