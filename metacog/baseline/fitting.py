"""Fits the autoencoder and the forest to one job's nights. Needs the `train` extra."""

from __future__ import annotations

import warnings
from collections.abc import Sequence

import numpy as np

from unstuck.metacog.baseline.learned import JobModel, scaled_amounts
from unstuck.metacog.baseline.nights import AMOUNTS, PHASH, Night
from unstuck.metacog.sentinel.models import Array
from unstuck.metacog.sentinel.training import fit_detectors

# The median absolute deviation of normal noise, in standard deviations.
_MAD = 0.6745
# A forest never splits on an amount that is constant, and so could not see it change.
_JITTER = 0.01


def fit(nights: Sequence[Night], seed: int = 0) -> JobModel:
    steps, measures = list(nights[-1].steps), [name for name in AMOUNTS if name != PHASH]
    values = np.array([scaled_amounts(each, steps, measures) for each in nights])
    centre = _median(values)
    floors = np.array([AMOUNTS[name].floor / 4 for name in measures])
    spread = np.fmax(_median(abs(values - centre)) / _MAD, floors)
    layout = {"steps": np.array(steps), "measures": np.array(measures), "centre": centre}
    model = JobModel({**layout, "spread": spread})
    # Every third night is held out, so that the thresholds allow for nights that were not learned by heart.
    windows = np.concatenate([model.windows(each) for at, each in enumerate(nights) if at % 3])
    noise = np.random.default_rng(seed).normal(0, _JITTER, windows.shape).astype(np.float32)
    model.arrays |= fit_detectors(np.clip(windows + noise, 0, 1), seed)[0]
    # The worst tenth may be nights that had a fault.
    model.arrays["thresholds"] = np.quantile([model.worst(each) for each in nights], 0.9, axis=0) * [1.5, 1.05]
    return model


def _median(values: Array) -> Array:
    """Over the nights. NaN for what was never measured, which numpy warns of."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.asarray(np.nanmedian(values, axis=0))
