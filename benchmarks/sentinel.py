"""The Monitor on recorded runs: at default settings, cross-validated, and each detector alone. Then its cost."""

from __future__ import annotations

import argparse
import time
import tracemalloc
from pathlib import Path

import numpy as np

from fixtures import agent_runs
from unstuck import Monitor
from unstuck.integrations.monitor import effects_of
from unstuck.integrations.traces import RecordedRun, read_runs
from unstuck.metacog.sentinel.models import AnomalyModel, shipped_model
from unstuck.metacog.sentinel.patterns import PatternLimits, Patterns

RATE, FOLDS = 0.05, 5


def first_alerts(runs: list[RecordedRun], **settings: object) -> np.ndarray:
    """The step of each run's first alert, or 0."""
    monitors = (Monitor(run.goal, **settings) for run in runs)
    pairs = zip(monitors, runs, strict=True)
    return np.array(
        [next((n for n, step in enumerate(run.steps, 1) if monitor.observe(**step)), 0) for monitor, run in pairs]
    )


def score(runs: list[RecordedRun], alerts: np.ndarray, among: np.ndarray | None = None) -> tuple[float, float]:
    """False alarms, and the share of failed runs' steps that came after the alert."""
    good, lengths = np.array([run.success for run in runs]), np.array([len(run.steps) for run in runs])
    among = np.ones(len(runs), bool) if among is None else among
    return (alerts > 0)[good & among].mean(), ((lengths - alerts) * (alerts > 0))[~good & among].sum() / lengths[
        ~good & among
    ].sum()


def show(name: str, scores: tuple[float, float]) -> None:
    print(f"{name:44} false alarms {scores[0]:5.1%}  steps saved {scores[1]:5.1%}")


def cross_validate(runs: list[RecordedRun]) -> None:
    """Score each fold with the limits that did best on the other folds, with a margin under the allowed rate."""
    grid = [
        first_alerts(runs, limits=PatternLimits(retraced=r, circling=c))
        for r in (5, 6, 7)
        for c in (14.5, 15, 15.5, 16, 17, 18)
    ]
    results = []
    for seed in range(10):
        folds, alerts = np.random.default_rng(seed).permutation(len(runs)) % FOLDS, np.zeros(len(runs), int)
        for fold in range(FOLDS):
            scores = [score(runs, each, folds != fold) for each in grid]
            best = max(range(len(grid)), key=lambda n, s=scores: s[n][1] if s[n][0] <= RATE - 0.005 else -s[n][0])
            alerts[folds == fold] = grid[best][folds == fold]
        results.append(score(runs, alerts))
    show(f"cross-validated, {FOLDS} folds, 10 shuffles", tuple(np.mean(results, 0)))


def curves(run: RecordedRun, model: AnomalyModel) -> dict[str, list[float]]:
    from unstuck.metacog.sentinel.training import windows_of

    effects, patterns, rows = effects_of(run.goal, run.steps), Patterns(PatternLimits()), []
    for number, effect in enumerate(effects, 1):
        patterns.take(effect)
        window = windows_of(effects[max(0, number - 8) : number])[-1]
        learned = {"lstm": model.lstm_error(window), "isolation_forest": model.forest_score(window)}
        rows.append({"step cap": number, **{each.detector: each.score for each in patterns.signals()}, **learned})
    return {name: [row[name] for row in rows] for name in rows[0]}


def alone(runs: list[RecordedRun], readings: list[dict[str, list[float]]], names: list[str], note: str = "") -> None:
    for name in names:
        worst = sorted((max(each[name]) for each, run in zip(readings, runs, strict=True) if run.success), reverse=True)
        limit = worst[int(RATE * len(worst))]
        alerts = [next((n for n, value in enumerate(each[name], 1) if value > limit), 0) for each in readings]
        show(f"{name} alone{note}", score(runs, np.array(alerts)))


def trained_on_the_other_half(runs: list[RecordedRun]) -> list[dict[str, list[float]]]:
    from unstuck.metacog.sentinel.training import train

    halves = [[effects_of(run.goal, run.steps) for run in runs[half::2] if run.success] for half in (0, 1)]
    models = [train(each, RATE, 0, lambda: None).model for each in halves]
    return [curves(run, models[1 - number % 2]) for number, run in enumerate(runs)]


def cost() -> None:
    for kind in (agent_runs.paging, agent_runs.wandering):
        monitor, began = Monitor(agent_runs.GOAL), time.process_time()
        for step in agent_runs.steps_of(kind, 100_000):
            monitor.observe(**step)
        print(f"{kind.__name__}: {(time.process_time() - began) * 10:.0f} µs a step over 100,000 steps")
    monitor = Monitor(agent_runs.GOAL)
    tracemalloc.start()
    for number, step in enumerate(agent_runs.steps_of(agent_runs.paging, 100_000), 1):
        monitor.observe(**step)
        if number in (10_000, 100_000):
            print(f"memory after {number:,} steps: {tracemalloc.get_traced_memory()[0] / 1024:.0f} kB")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sentinel", description=__doc__)
    parser.add_argument(
        "runs", type=Path, nargs="?", help="JSON Lines of runs, each with `success`; without it, the cost"
    )
    if not (path := parser.parse_args().runs):
        cost()
        return
    runs = list(read_runs(path, print))
    show("default settings", score(runs, first_alerts(runs)))
    show("without lstm", score(runs, first_alerts(runs, without="lstm")))
    cross_validate(runs)
    readings = [curves(run, shipped_model()) for run in runs]
    alone(runs, readings, list(readings[0]))
    alone(runs, trained_on_the_other_half(runs), ["lstm", "isolation_forest"], ", trained on these runs")


if __name__ == "__main__":
    main()
