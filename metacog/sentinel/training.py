"""Fits the LSTM autoencoder and the Isolation Forest to successful runs. Needs the `train` extra."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from sklearn.ensemble import IsolationForest
from torch import nn

from unstuck.metacog.sentinel.effects import FEATURES, WINDOW, Effect
from unstuck.metacog.sentinel.models import VERSION, AnomalyModel, Array
from unstuck.metacog.sentinel.patterns import PatternLimits, Patterns

EPOCHS = 200
_HIDDEN, _TREES, _BATCH = 12, 40, 256
# With fewer runs than this, none is held out for setting thresholds.
_ENOUGH_TO_HOLD_OUT = 40


class Autoencoder(nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.encoder = nn.LSTM(features, _HIDDEN, batch_first=True)
        self.decoder = nn.LSTM(_HIDDEN, _HIDDEN, batch_first=True)
        self.out = nn.Linear(_HIDDEN, features)

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        code = self.encoder(windows)[0][:, -1:]
        return torch.sigmoid(self.out(self.decoder(code.expand(-1, windows.shape[1], -1))[0]))


@dataclass(frozen=True, slots=True)
class Trained:
    model: AnomalyModel
    autoencoder: Autoencoder
    forest: Any
    windows: int
    # How many runs the thresholds were set on, and whether training never saw those.
    judged_on: int
    held_out: bool


def windows_of(run: Sequence[Effect]) -> Array:
    """A run shorter than a window is padded in front with empty steps."""
    steps = [(False,) * len(FEATURES)] * (WINDOW - len(run)) + [effect.features for effect in run]
    return np.array([steps[at : at + WINDOW] for at in range(len(steps) - WINDOW + 1)], dtype=np.float32)


def train(runs: Sequence[Sequence[Effect]], false_alarms: float, seed: int, on_epoch: Callable[[], object]) -> Trained:
    # Only whole windows are ever scored, so shorter runs are used only if there are too few others.
    long_enough = [run for run in runs if len(run) >= WINDOW]
    runs = long_enough if len(long_enough) >= 3 else runs
    order = [runs[index] for index in np.random.default_rng(seed).permutation(len(runs))]
    held_out = len(order) // 3 if len(order) >= _ENOUGH_TO_HOLD_OUT else 0
    calibration, windows = order[:held_out] or order, np.concatenate([windows_of(run) for run in order[held_out:]])
    arrays, autoencoder, forest = fit_detectors(windows, seed, on_epoch)
    model = AnomalyModel({"version": np.array(VERSION), **arrays})
    distinct = [np.unique(windows_of(run), axis=0) for run in calibration]
    worst = [[max(map(score, each)) for each in distinct] for score in (model.lstm_error, model.forest_score)]
    model.arrays["thresholds"] = np.array([_limit(each, false_alarms) for each in worst])
    # Steps alone add up to 14.3, so a lower limit would be a step cap.
    model.arrays["circling"] = np.array(
        max(PatternLimits().circling, _limit([_most_circling(run) for run in runs], false_alarms))
    )
    return Trained(model, autoencoder, forest, len(windows), len(calibration), bool(held_out))


def fit_detectors(
    windows: Array, seed: int, on_epoch: Callable[[], object] = lambda: None
) -> tuple[dict[str, Array], Autoencoder, Any]:
    """The arrays that `AnomalyModel` scores with, and the two fitted models that they came from."""
    autoencoder = _fit_autoencoder(torch.from_numpy(windows), seed, on_epoch)
    forest = IsolationForest(n_estimators=_TREES, random_state=seed).fit(windows.reshape(len(windows), -1))
    arrays = {name: weights.numpy() for name, weights in autoencoder.state_dict().items()}
    return arrays | _flatten(forest), autoencoder, forest


def _fit_autoencoder(windows: torch.Tensor, seed: int, on_epoch: Callable[[], object]) -> Autoencoder:
    torch.manual_seed(seed)
    # One thread is faster for so small a net, and gives the same weights on any number of cores.
    torch.set_num_threads(1)
    autoencoder = Autoencoder(windows.shape[2])
    optimiser = torch.optim.Adam(autoencoder.parameters(), lr=0.02)
    for _ in range(EPOCHS):
        for batch in torch.split(torch.randperm(len(windows))[: 4 * _BATCH], _BATCH):
            optimiser.zero_grad()
            torch.autograd.backward(nn.functional.binary_cross_entropy(autoencoder(windows[batch]), windows[batch]))
            optimiser.step()
        on_epoch()
    return autoencoder


def _limit(worst_of_each_run: Sequence[float], false_alarms: float) -> float:
    """A threshold that only the `false_alarms` share of the runs exceeds."""
    ranked = sorted(worst_of_each_run, reverse=True)
    return ranked[int(false_alarms * len(ranked))] * 1.001 + 1e-6


def _most_circling(run: Sequence[Effect]) -> float:
    patterns, most = Patterns(PatternLimits()), 0.0
    for effect in run:
        patterns.take(effect)
        most = max(most, patterns.effort + patterns.returns)
    return most


def _usual_path(samples: int) -> float:
    """The mean depth at which a search fails in a binary tree of so many samples."""
    return 2 * (math.log(samples - 1) + np.euler_gamma) - 2 * (samples - 1) / samples if samples > 2 else samples - 1.0


def _flatten(forest: Any) -> dict[str, Array]:
    """All the trees in one table of nodes. A leaf points to itself, so all descents take equally many steps."""
    columns: dict[str, list[Any]] = {name: [] for name in ("roots", "feature", "split", "left", "right", "path")}
    for tree in (estimator.tree_ for estimator in forest.estimators_):
        start, depths = len(columns["path"]), tree.compute_node_depths() - 1
        columns["roots"].append(start)
        for node in range(tree.node_count):
            is_leaf = tree.children_left[node] < 0
            columns["feature"].append(0 if is_leaf else tree.feature[node])
            columns["split"].append(tree.threshold[node])
            columns["left"].append(start + (node if is_leaf else tree.children_left[node]))
            columns["right"].append(start + (node if is_leaf else tree.children_right[node]))
            columns["path"].append(depths[node] + _usual_path(tree.n_node_samples[node]))
    sizes = {
        "height": max(each.tree_.max_depth for each in forest.estimators_),
        "usual_path": _usual_path(forest.max_samples_) or 1.0,
    }
    kinds = {"split": np.float32, "path": np.float32}
    return {name: np.array(column, kinds.get(name, np.int32)) for name, column in columns.items()} | {
        k: np.array(v) for k, v in sizes.items()
    }
