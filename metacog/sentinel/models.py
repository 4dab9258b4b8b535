"""The learned detectors, scored with numpy alone, and their file: plain arrays, never a pickle."""

from __future__ import annotations

import zipfile
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unstuck.core.errors import SetupError
from unstuck.core.incident import Signal
from unstuck.metacog.sentinel.effects import FEATURES, WINDOW

VERSION = 1
SHIPPED = Path(__file__).with_name("shipped.npz")
Array = NDArray[Any]
Window = tuple[tuple[bool, ...], ...]


class AnomalyModel:
    """An LSTM autoencoder and an Isolation Forest, with their thresholds."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self.arrays = dict(arrays)
        self._scores = lru_cache(maxsize=2048)(self._score)

    @property
    def circling(self) -> float:
        return float(self.arrays["circling"])

    def signals(self, window: Sequence[tuple[bool, ...]]) -> tuple[Signal, Signal]:
        lstm, forest = self._scores(tuple(window))
        unlike = f"the last {WINDOW} steps are unlike those of successful runs"
        return Signal("lstm", lstm, unlike), Signal("isolation_forest", forest, unlike)

    def lstm_error(self, window: Array) -> float:
        """The squared error of the feature that is reconstructed worst from the encoder's last state."""
        code = self._lstm("encoder", window)[-1]
        decoded = self._lstm("decoder", np.tile(code, (len(window), 1)))
        rebuilt = _sigmoid(decoded @ self.arrays["out.weight"].T + self.arrays["out.bias"])
        return float(np.mean((rebuilt - window) ** 2, axis=0).max())

    def forest_score(self, window: Array) -> float:
        """From 0 to 1, as scikit-learn's `-score_samples`. All trees are descended at once."""
        arrays, point, nodes = self.arrays, window.ravel(), self.arrays["roots"]
        for _ in range(int(arrays["height"])):
            nodes = np.where(
                point[arrays["feature"][nodes]] <= arrays["split"][nodes], arrays["left"][nodes], arrays["right"][nodes]
            )
        return float(2 ** (-arrays["path"][nodes].mean() / arrays["usual_path"]))

    def save(self, path: Path) -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                np.savez_compressed(file, allow_pickle=False, **self.arrays)
        except OSError as error:
            raise SetupError(
                f"cannot write it: {error.strerror}", "Give -o a file in a writable folder.", path
            ) from None

    def _score(self, steps: Window) -> tuple[float, float]:
        window = np.array(steps, dtype=np.float32)
        limits = self.arrays["thresholds"]
        return self.lstm_error(window) / float(limits[0]), self.forest_score(window) / float(limits[1])

    def _lstm(self, name: str, inputs: Array) -> Array:
        weights, recurrent = self.arrays[f"{name}.weight_ih_l0"], self.arrays[f"{name}.weight_hh_l0"]
        driven = inputs @ weights.T + self.arrays[f"{name}.bias_ih_l0"] + self.arrays[f"{name}.bias_hh_l0"]
        size = recurrent.shape[1]
        hidden = cell = np.zeros(size, dtype=np.float32)
        states = []
        for drive in driven:
            # The gates are in torch's order: input, forget, candidate, output.
            gates = drive + recurrent @ hidden
            opened = _sigmoid(gates)
            cell = opened[size : 2 * size] * cell + opened[:size] * np.tanh(gates[2 * size : 3 * size])
            states.append(hidden := opened[3 * size :] * np.tanh(cell))
        return np.array(states)


def _sigmoid(values: Array) -> Array:
    squashed: Array = 0.5 + 0.5 * np.tanh(0.5 * values)
    return squashed


@cache
def shipped_model() -> AnomalyModel:
    return load_model(SHIPPED)


def load_model(path: str | Path) -> AnomalyModel:
    try:
        with np.load(path, allow_pickle=False) as file:
            if int(file["version"]) != VERSION:
                raise SetupError(f"this release reads version {VERSION} of model files only", "Upgrade unstuck.", path)
            model = AnomalyModel({name: file[name] for name in file.files})
        # Scoring once finds any array that is missing or of the wrong shape.
        if (
            not all(np.isfinite(each.score) for each in model.signals([(False,) * len(FEATURES)] * WINDOW))
            or model.circling <= 0
        ):
            raise ValueError("the model's scores are invalid")
    except (
        OSError,
        ValueError,
        KeyError,
        IndexError,
        TypeError,
        EOFError,
        AttributeError,
        ArithmeticError,
        zipfile.BadZipFile,
    ) as error:
        cause = getattr(error, "strerror", None) or "this is not a model file"
        raise SetupError(cause, "Give a file that `unstuck train` wrote.", path) from None
    return model
