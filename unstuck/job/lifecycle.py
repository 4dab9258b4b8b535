"""One task with one set of variables: its lock, its ledger, and its run from first step to result."""

from __future__ import annotations

import asyncio
import contextlib
import os
from collections.abc import Awaitable, Callable, Iterable

from unstuck.agent.browser.session import Interrupted, Session, Unresponsive
from unstuck.agent.world import World
from unstuck.core.errors import SetupError, UnstuckError
from unstuck.core.incident import Result, Stop
from unstuck.core.safety.gate import Gate
from unstuck.core.safety.ledger import Entry, EntryStatus, Ledger
from unstuck.core.task import Task, walk
from unstuck.engine.belief_tracker import BeliefTracker
from unstuck.engine.interpreter import Interpreter
from unstuck.engine.kept_login import KeptLogin
from unstuck.engine.run import Run
from unstuck.engine.screenshots import Screenshots
from unstuck.engine.step_ids import digest, outline
from unstuck.human.questions import QuestionRouter
from unstuck.job.preparation import Prepared
from unstuck.llm.client import Model
from unstuck.metacog.monitor import StepMonitor
from unstuck.metacog.sentinel.learned import Learned
from unstuck.recovery.cases import CaseBase
from unstuck.recovery.storage.elements import StoredElements
from unstuck.recovery.storage.ledger import FINISHED, StoredLedger
from unstuck.recovery.storage.store import Store
from unstuck.runs.archive import VERSION
from unstuck.runs.journal import Journal
from unstuck.runs.parking import park, take_over_parked
from unstuck.runs.record import Record

Work = Callable[[Interpreter], Awaitable[None]]
_SETTLE_FIRST = "Look whether it took effect. Then run with --resume to settle it and go on, or --fresh to start over"


async def run_job(
    prepared: Prepared,
    store: Store,
    session: Session,
    kept_login: KeptLogin,
    work: Work = Interpreter.carry_out,
    storage: StoredLedger | None = None,
) -> Result:
    task, options, redactor, policy = prepared.task, prepared.options, prepared.redactor, prepared.policy
    job, learned = prepared.job, Learned(options.model, lstm="lstm" not in options.without)
    storage = storage or StoredLedger(store, job, redactor)
    with storage.held():
        barred = not (options.fresh or options.resume) and any(entry.in_doubt for entry in storage.read())
        if not (options.resume or barred):
            storage.clear()
        memory = StoredElements(store, redactor)
        world = World(
            session, Gate(task.allow), Ledger(storage), memory, policy, redactor, task.folder, options.without
        )
        world.keystrokes = task.keystrokes
        record = Record(options.home, redactor, [Journal(options.home / "journal.jsonl"), *options.listeners])
        tracker = BeliefTracker(world.history, revises="beliefs" not in options.without)
        cases, monitor = CaseBase(store, policy.case_half_life), StepMonitor(policy, learned, options.shadow)
        questions, screenshots = QuestionRouter(options, record, redactor, task.name), Screenshots(world, record)
        run = Run(
            world,
            options,
            record,
            store,
            cases,
            monitor,
            tracker,
            dict(prepared.names),
            questions,
            screenshots,
            kept_login,
        )
        run.model = Model(prepared.model, policy, redactor, run.think) if prepared.model else None
        record.add(
            "started",
            version=VERSION,
            run=record.id,
            job=job,
            task=task.name,
            file=task.place.file,
            outline=outline(task),
        )
        for warning in prepared.warnings:
            record.add("note", text=warning)
        left = [] if barred else take_over_parked(options.home, job)
        questions.left = [*left, *options.answers] if options.resume else []
        async with screenshots.rolling(), contextlib.AsyncExitStack() as stack:
            if run.model:
                stack.push_async_callback(run.model.close)
            result = await _to_the_end(run, prepared, work, barred=barred)
        if result.passed and FINISHED not in world.ledger.earlier:
            # A crash after this moment must not make --resume do the whole job again.
            storage.clear(
                but=Entry(FINISHED, record.id, EntryStatus.DONE, data={"value": result.outputs, **_marks(task)})
            )
        return result


def _marks(task: Task) -> dict[str, str]:
    return {
        "file": digest(os.path.realpath(task.place.file)),
        "steps": digest("\n".join(map(str, walk(task.steps)))),
    }


def finished_before(entries: Iterable[Entry], task: Task) -> Entry | None:
    """A task may have been moved or edited since. With both, it is taken for another of the same name."""
    finished = next((each for each in entries if each.path == FINISHED), None)
    if finished and all(finished.data.get(name, mark) != mark for name, mark in _marks(task).items()):
        cause = f"run {finished.action} finished another task with this name, start and variables"
        raise SetupError(cause, "Give each task a `name` of its own, or run without --resume.", task.place.file)
    return finished


async def _to_the_end(run: Run, prepared: Prepared, work: Work, *, barred: bool) -> Result:
    try:
        if barred:
            doubt = run.world.ledger.in_doubt()[0]
            raise Stop(
                "needs_human", f"an earlier run left step {doubt.step}, {doubt.action}, in doubt. {_SETTLE_FIRST}"
            )
        if finished := finished_before(run.world.ledger.earlier.values(), prepared.task):
            run.outputs = finished.data["value"]
            run.record.add("note", text=f"Run {finished.action} finished this job, so there is nothing to resume.")
            return run.record.close(_result(run, prepared, "passed", None))
        if any(str(each.get("text")).strip().lower() == "abort" for each in run.questions.left):
            raise Stop("failed", "the operator ended the parked run")
        await work(Interpreter(run, prepared.task))
        if doubts := run.world.ledger.in_doubt():
            raise Stop("needs_human", f"step {doubts[0].step}, {doubts[0].action}, is in doubt. {_SETTLE_FIRST}")
    except Stop as stop:
        return await _close(run, prepared, stop.status, stop.reason)
    except (Interrupted, Unresponsive) as error:
        return await _close(run, prepared, "failed", f"the browser stopped answering: {error}")
    except UnstuckError as error:
        # A mistake that only the run could show: its outputs so far are kept, and the caller still hears of it.
        masked = error.masked(run.world.redactor)
        with contextlib.suppress(SetupError):
            masked.result = await _close(run, prepared, "failed", str(error))
        raise masked from None
    except BaseException as error:
        # The record is closed whatever went wrong, with the writes that are in doubt.
        reason = (
            "the run was interrupted" if isinstance(error, asyncio.CancelledError) else f"the run crashed: {error!r}"
        )
        with contextlib.suppress(SetupError):
            vars(error)["result"] = run.record.close(_result(run, prepared, "failed", reason))
        raise
    return await _close(run, prepared, "passed", None)


async def _close(run: Run, prepared: Prepared, status: str, reason: str | None) -> Result:
    if (question := run.questions.unanswered) and not prepared.options.in_fleet:
        task = prepared.task
        park(
            run.record.stored,
            prepared.job,
            question,
            task.place.file,
            prepared.options,
            task.secrets,
            prepared.redactor,
        )
        reason = f"{reason}. Parked: go on with `unstuck answer {run.record.id} ANSWER`"
    await run.kept_login.save(run)
    await run.screenshots.last_look()
    result = _result(run, prepared, status, reason)
    result.drift, result.heals = run.timings.report(run), run.heals
    if status != "passed" and (run.world.history.checkpoint.url or run.steps):
        from unstuck.agent.pixels import try_capture

        if picture := await try_capture(run.world):
            with contextlib.suppress(OSError):
                picture.save(path := run.record.folder / "failure.png")
                result.screenshot = str(path)
    return run.record.close(result)


def _result(run: Run, prepared: Prepared, status: str, reason: str | None) -> Result:
    in_doubt = [entry.as_doubt() for entry in run.world.ledger.in_doubt()]
    record = run.record
    return Result(
        status,
        reason,
        record.id,
        prepared.task.name,
        run.outputs,
        in_doubt,
        run.steps,
        run.incidents,
        record.seconds,
        str(record.folder),
        usage=run.model.usage if run.model else {},
    )
