"""Opens a job's baseline, judges a passed run by it, and adds that run to it."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict

from unstuck.core.digest import digest
from unstuck.core.incident import Signal
from unstuck.core.safety.gate import origin_of
from unstuck.core.task import Step
from unstuck.engine.run import Run
from unstuck.engine.step_ids import steps_digest
from unstuck.job.preparation import Prepared
from unstuck.metacog.baseline.nights import Night
from unstuck.metacog.baseline.normal import Baseline
from unstuck.metacog.baseline.statistics import KEPT_NIGHTS
from unstuck.recovery.storage.baselines import StoredBaseline
from unstuck.recovery.storage.store import Store
from unstuck.tasks.variables import expand_step


def baseline_id(prepared: Prepared) -> str | None:
    """Unlike the ledger's key, it is the same for any variables. None for a script, which has no steps to compare."""
    if not prepared.task.steps or prepared.options.pauses or prepared.options.without & {"cases", "baseline"}:
        return None
    return digest(json.dumps([prepared.task.name, _site(prepared)]), 8)


def open_baseline(prepared: Prepared, store: Store) -> Baseline:
    if not (job := baseline_id(prepared)):
        return Baseline([])
    stored = StoredBaseline(store, job)

    def ask_models(night: Night) -> Sequence[Signal]:
        if not (content := stored.model()):
            return ()
        from unstuck.metacog.baseline.learned import JobModel

        off = prepared.options.without | prepared.options.shadow
        return [signal for signal in JobModel.from_bytes(content).judge(night) if signal.detector not in off]

    return Baseline([Night.from_json(each) for each in stored.nights()], ask_models)


def judge_and_keep(prepared: Prepared, run: Run) -> list[str]:
    """How a passed run differs from the job's others. A run that did only part of the job cannot be compared."""
    is_partial = prepared.options.dry_run or any(step["status"] == "resumed" for step in run.steps)
    is_idle = bool(run.items) and all(item.run != run.record.id for item in run.items)
    if is_partial or is_idle or not (job := baseline_id(prepared)):
        return []
    clean, traces = prepared.redactor.clean, run.night.traces(run.world.session.firewall.log.rows())
    # A run that had to sign in goes through other pages than one whose login was kept.
    steps = steps_digest(prepared.task.steps) + " kept login" * run.kept_login.was_used
    data = asdict(Night(steps, prepared.job, traces))
    for step in data["steps"].values():
        step["marks"] = {kind: clean(items) for kind, items in step["marks"].items()}
    StoredBaseline(run.store, job).add(clean(prepared.task.name), clean(_site(prepared)), data, KEPT_NIGHTS)
    return run.baseline.warnings(Night.from_json(data))


def _site(prepared: Prepared) -> str:
    start = prepared.task.start and expand_step(Step("goto", value=prepared.task.start), prepared.names).value
    return origin_of(start) if start else ""
