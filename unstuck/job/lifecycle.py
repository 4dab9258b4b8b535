"""Runs one job: takes its lock, opens its ledger, runs the steps and builds the result."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import replace

from unstuck.agent.browser.session import Interrupted, Session, Unresponsive
from unstuck.agent.verify.held import WriteHeld
from unstuck.core.errors import SetupError, UnstuckError
from unstuck.core.incident import Result, Stop
from unstuck.core.items import ItemStatus
from unstuck.core.safety.ledger import DoubtsOnly, Ledger, UnstoredLedger
from unstuck.engine.interpreter import Interpreter
from unstuck.engine.kept_login import KeptLogin
from unstuck.engine.step_ids import outline
from unstuck.engine.work_items import run_as_item, unfinished_items
from unstuck.job.assembly import Parts, assemble
from unstuck.job.baselines import judge_and_keep
from unstuck.job.dry_runs import dry_run_notes
from unstuck.job.finished import finished_before, finished_entry, has_new_rows, must_resume, rows_done
from unstuck.job.items import check_item_history, warn_of_other_doubts
from unstuck.job.preparation import Prepared
from unstuck.metacog.sentinel.learned import Learned
from unstuck.recovery.storage.databases import Databases
from unstuck.recovery.storage.items import StoredItems
from unstuck.recovery.storage.ledger import FINISHED, StoredLedger
from unstuck.runs.archive import VERSION
from unstuck.runs.parking import keep_command, park, take_over_parked
from unstuck.tasks.keys import keyed_loops

Work = Callable[[Interpreter], Awaitable[None]]
_MAY_RESEND = "the attached browser may resend a write when a connection drops. Start it with --disable-http2"
_GOES_ON = "A person has settled the last run's write, so this run goes on from there."
_RESOLVE_DOUBT = "Check whether it took effect. Then run with --resume to answer and continue, or --fresh to start over"


async def run_job(
    prepared: Prepared,
    databases: Databases,
    session: Session,
    kept_login: KeptLogin,
    work: Work = Interpreter.run_task,
    storage: StoredLedger | None = None,
) -> Result:
    task, options = prepared.task, prepared.options
    learned = Learned(options.model, lstm="lstm" not in options.without)
    # A fleet job comes with a leased ledger and takes no lock, since a frozen worker would keep it.
    with contextlib.nullcontext() if storage else databases.lock_job(prepared.job):
        storage = storage or job_ledger(prepared, databases)
        items = StoredItems(databases, storage, prepared.redactor)
        if prepared.has_keys:
            if databases.unreadable:
                raise databases.unreadable[0]
            check_item_history(prepared, items)
        earlier = storage.read()
        if is_settled := not options.fresh and any(entry.data.get("is_settled") for entry in earlier):
            # From the top, the run would repeat the very write that a person has said took effect.
            prepared = replace(prepared, options=(options := replace(options, resume=True)))
        resumes = options.resume and (not prepared.has_keys or must_resume(earlier))
        left_in_doubt = not (options.fresh or options.resume) and any(entry.in_doubt for entry in earlier)
        repeated = (
            [] if options.resume or options.dry_run or left_in_doubt else [each for each in earlier if each.wrote]
        )
        ledger = _open_ledger(prepared, storage, items, goes_on=resumes or left_in_doubt)
        parts = assemble(prepared, databases.own, session, ledger, items, kept_login, learned)
        _begin(parts, [*map(str, databases.unreadable), *[_GOES_ON] * is_settled], left_in_doubt=left_in_doubt)
        if repeated and not options.fresh:
            note = f"The last run stopped after {len(repeated)} of its writes, which this run makes again from the top."
            parts.run.record.add("note", text=f"{note} To go on where a run stopped, give --resume.")
        async with parts.run.screenshots.streaming(), contextlib.AsyncExitStack() as stack:
            if parts.model:
                stack.push_async_callback(parts.model.close)
            stack.callback(parts.run.chores.try_to_finish)
            result = await _run_to_result(parts, run_as_item if options.key else work, left_in_doubt=left_in_doubt)
        if result.passed and (FINISHED not in ledger.earlier or parts.run.loops) and not options.dry_run:
            # A crash after this moment must not make --resume do the whole job again.
            storage.clear(but=finished_entry(parts.run, task))
        return result


def job_ledger(prepared: Prepared, databases: Databases) -> StoredLedger:
    """In the database where the job's last run left what this one must know."""
    ledgers = [StoredLedger(store, prepared.job, prepared.redactor) for store in databases.all()]
    if len(ledgers) == 1:
        return ledgers[0]
    found = {each: each.read() for each in ledgers}
    return max(ledgers, key=lambda each: (any(entry.in_doubt for entry in found[each]), bool(found[each])))


def _open_ledger(prepared: Prepared, storage: StoredLedger, items: StoredItems, *, goes_on: bool) -> Ledger:
    if prepared.options.dry_run:
        return Ledger(UnstoredLedger(storage.read() if goes_on else ()))
    if not goes_on:
        storage.clear()
    return Ledger(items if prepared.is_resumable else DoubtsOnly(items))


def _begin(parts: Parts, notes: list[str], *, left_in_doubt: bool) -> None:
    prepared, record = parts.prepared, parts.run.record
    task, options, job = prepared.task, prepared.options, prepared.job
    kind = "shell" if options.is_rehearsal else "dry run" if options.dry_run else ""
    about = {"job": job, "task": task.name, "file": task.place.file, "outline": outline(task)}
    record.add("started", version=VERSION, run=record.id, **about, **({"mode": kind} if kind else {}))
    if not (options.dry_run or options.in_fleet) and task.steps:
        keep_command(record.stored, job, task, options, prepared.redactor)
    notes += [f"Playwright's trace goes to {options.trace}. Secrets are not masked in it."] * bool(options.trace)
    for warning in (*prepared.warnings, *notes):
        record.add("note", text=warning)
    parked = [] if left_in_doubt or options.dry_run else take_over_parked(options.home, job)
    parts.questions.queued = [*parked, *options.answers] if options.resume else []


async def _work_unless_finished(parts: Parts, work: Work, *, left_in_doubt: bool) -> bool:
    """False when an earlier run has finished the job. Raises Stop."""
    run, task, ledger = parts.run, parts.prepared.task, parts.run.world.ledger
    if left_in_doubt:
        doubt = ledger.in_doubt()[0]
        raise Stop("needs_human", f"an earlier run left step {doubt.step}, {doubt.action}, in doubt. {_RESOLVE_DOUBT}")
    if finished := finished_before(ledger.earlier.values(), task):
        # Any other entry is from a run that began on new rows.
        if len(ledger.earlier) == 1 and not has_new_rows(finished, parts.prepared):
            run.outputs = finished.data["value"]
            run.record.add("note", text=f"Run {finished.action} finished this job, so there is nothing to resume.")
            return False
        run.rows_done = rows_done(finished)
        run.record.add("note", text=f"Run {finished.action} finished this job, so only the new rows are done.")
    if any(str(each.get("text")).strip().lower() == "abort" for each in parts.questions.queued):
        raise Stop("failed", "the operator ended the parked run")
    if any(entry.signed_in for entry in ledger.earlier.values()):
        await run.kept_login.drop_if_foreign(run.world, parts.prepared.job)
    with contextlib.suppress(WriteHeld):
        await work(parts.interpreter())
    run.chores.finish()
    if doubts := ledger.in_doubt():
        raise Stop("needs_human", f"step {doubts[0].step}, {doubts[0].action}, is in doubt. {_RESOLVE_DOUBT}")
    if keyed_loops(task):
        warn_of_other_doubts(run)
    if stop := unfinished_items(run):
        raise stop
    return True


async def _run_to_result(parts: Parts, work: Work, *, left_in_doubt: bool) -> Result:
    run = parts.run
    try:
        if not await _work_unless_finished(parts, work, left_in_doubt=left_in_doubt):
            return run.record.close(_result(parts, "passed", None))
    except Stop as stop:
        holds_item = any(item.status is ItemStatus.IN_DOUBT for item in run.items)
        return await _close(parts, "needs_human" if holds_item else stop.status, stop.reason)
    except (Interrupted, Unresponsive) as error:
        return await _close(parts, "failed", f"the browser stopped answering: {error}")
    except UnstuckError as error:
        # An input error that shows only at run time. The outputs so far are attached to the exception.
        masked = error.masked(run.world.redactor)
        with contextlib.suppress(SetupError):
            masked.result = await _close(parts, "failed", str(error))
        raise masked from None
    except BaseException as error:
        # Always close the record, so that it lists the writes in doubt.
        reason = (
            "the run was interrupted" if isinstance(error, asyncio.CancelledError) else f"the run crashed: {error!r}"
        )
        with contextlib.suppress(SetupError):
            vars(error)["result"] = run.record.close(_result(parts, "failed", reason))
        raise
    return await _close(parts, "passed", None)


async def _close(parts: Parts, status: str, reason: str | None) -> Result:
    run, prepared = parts.run, parts.prepared
    if (question := run.questions.unanswered) and not (prepared.options.in_fleet or prepared.options.dry_run):
        park(run.record.stored, prepared.job, question, prepared.task, prepared.options, prepared.redactor)
        reason = f"{reason}. Parked: go on with `unstuck answer {run.record.id} ANSWER`"
    if not run.world.session.network.awaits_write:
        run.world.ledger.settle_late()
    await run.kept_login.save(run.world, run.record, prepared.job)
    await run.screenshots.keep_last()
    differences = judge_and_keep(prepared, run) if status == "passed" else []
    for difference in differences:
        run.warn(difference)
    if prepared.task.browser.cdp and run.world.session.network.browser_may_resend and run.world.ledger.written():
        run.warn(_MAY_RESEND)
    await parts.questions.calls.report_end(status, reason, run.warnings, is_unusual=bool(differences))
    result = _result(parts, status, reason)
    for line in (
        dry_run_notes(prepared.task, result) if prepared.options.dry_run and not prepared.options.is_rehearsal else ()
    ):
        run.record.add("note", text=line)
    result.drift, result.heals = run.timings.update_charts(run.store) if run.learns else [], run.heals
    for drift in result.drift:
        run.record.add("drift", **drift)
    if status != "passed" and (run.world.history.checkpoint.url or run.steps):
        from unstuck.agent.pixels import try_capture

        if picture := await try_capture(run.world):
            with contextlib.suppress(OSError):
                picture.save(path := run.record.folder / "failure.png")
                result.screenshot = str(path)
    return run.record.close(result)


def _result(parts: Parts, status: str, reason: str | None) -> Result:
    run, prepared = parts.run, parts.prepared
    in_doubt = [entry.as_doubt() for entry in run.world.ledger.all_in_doubt()]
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
        usage=parts.model.usage if parts.model else {},
        writes=run.world.session.firewall.log.rows(),
        warnings=run.warnings,
        items=[item.as_row() for item in run.items],
    )
