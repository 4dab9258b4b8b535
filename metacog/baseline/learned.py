"""A job's own autoencoder and forest, scored with numpy alone."""

from __future__ import annotations

import io

import numpy as np

from unstuck.core.incident import Signal
from unstuck.metacog.baseline.nights import AMOUNTS, Night
from unstuck.metacog.sentinel.models import AnomalyModel, Array

WINDOW = 3


class JobModel(AnomalyModel):
    """Its arrays also hold the `steps` and `measures` that it knows, and the `centre` and `spread` of each pair."""

    @classmethod
    def from_bytes(cls, content: bytes) -> JobModel:
        with np.load(io.BytesIO(content), allow_pickle=False) as file:
            return cls({name: file[name] for name in file.files})

    def to_bytes(self) -> bytes:
        np.savez_compressed(buffer := io.BytesIO(), allow_pickle=False, **self.arrays)
        return buffer.getvalue()

    def windows(self, night: Night) -> Array:
        """Each amount lies from 0 to 1, and is 0.5 when it is typical or was not measured."""
        values = scaled_amounts(night, self.arrays["steps"].tolist(), self.arrays["measures"].tolist())
        scores = np.nan_to_num((values - self.arrays["centre"]) / self.arrays["spread"])
        squashed = 0.5 + 0.5 * np.tanh(np.pad(scores, ((WINDOW - 1, 0), (0, 0))) / 4)
        return np.array([squashed[at : at + WINDOW] for at in range(len(values))], dtype=np.float32)

    def worst(self, night: Night) -> Array:
        """The highest score that the autoencoder, and the forest, give to any of its windows."""
        windows = self.windows(night)
        return np.array([max(map(score, windows)) for score in (self.lstm_error, self.forest_score)])

    def judge(self, night: Night) -> tuple[Signal, Signal]:
        lstm, forest = self.worst(night) / self.arrays["thresholds"]
        unlike = "the run is unlike the job's passed runs"
        return Signal("lstm", float(lstm), unlike), Signal("isolation_forest", float(forest), unlike)


def scaled_amounts(night: Night, steps: list[str], measures: list[str]) -> Array:
    """A row for each step and a column for each measure, with NaN for what was not measured."""
    rows = (step.amounts if (step := night.steps.get(key)) else {} for key in steps)
    return np.array([[AMOUNTS[name].scaled(row[name]) if name in row else np.nan for name in measures] for row in rows])
