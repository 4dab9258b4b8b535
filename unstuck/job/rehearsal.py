"""Prepares a run that only leads up to a shell, or to a look at the page."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from unstuck.core.errors import TaskError
from unstuck.core.incident import Result
from unstuck.core.task import Place, Task, walk
from unstuck.job.preparation import Prepared, prepare
from unstuck.options import Options, Pauses
from unstuck.recordings import load_whole
from unstuck.recordings.draft import literal

if TYPE_CHECKING:
    from unstuck.agent.world import World
    from unstuck.shell.listing import PageListing

END = "end"


def is_address(source: str) -> bool:
    return source.startswith(("http://", "https://", "file://"))


def step_number(task: Task, given: str, flag: str) -> int:
    count = sum(1 for _ in walk(task.steps))
    if not (given.isascii() and given.isdigit() and 1 <= int(given[:9]) <= count):
        fix = f"Give a number from 1 to {count}" + f", or {END}" * (flag == "--at")
        raise TaskError(f"{task.name} has no step {given}", f"{fix}. `unstuck check --steps TASK` numbers them.", flag)
    return int(given)


def prepare_rehearsal(source: str | None, at: str | None, options: Options, *, dry_run: bool | None) -> Prepared:
    """`source` is an address or a task's file. Without `at`, a task is played to its end, or its first held write."""
    if source and not is_address(source):
        if not Path(source).exists() and not source.lower().endswith((".yaml", ".yml", ".json", ".side")):
            raise TaskError(
                "it is neither a file nor a web address", "Start an address with http:// or https://.", source
            )
        task = load_whole(source)
        before = frozenset(() if at in (None, END) else (step_number(task, at or "", "--at"),))
        pauses = Pauses(before, on_failure=True, is_rehearsal=True)
        return prepare(task, replace(options, pauses=pauses, dry_run=dry_run is not False))
    if at:
        raise TaskError("it names a step, and only a task has steps", "Give a task's file, or leave it out.", "--at")
    task = Task("shell", (), source and literal(source), folder=Path.cwd(), place=Place("shell"))
    pauses = Pauses(is_rehearsal=True, holds=bool(dry_run))
    # It belongs to no job, so as in a dry run nothing is stored, and several can be open at once.
    prepared = prepare(task, replace(options, pauses=pauses, dry_run=True, db=":memory:"))
    return replace(prepared, job=os.urandom(8).hex())


async def rehearse(prepared: Prepared) -> Result:
    from unstuck.agent.browser.launcher import Launcher
    from unstuck.job.runner import run_task

    launcher = Launcher(headed=prepared.options.headed)
    try:
        return await run_task(prepared, launcher)
    finally:
        await launcher.close()


async def inspect_page(
    prepared: Prepared, words: str = "", picture: Path | None = None, *, is_whole: bool
) -> tuple[PageListing | None, str]:
    """The page at which the run first paused, and what is amiss if that is not where it was asked to."""
    from unstuck.shell.listing import take_listing

    pauses, listing, problem = prepared.options.pauses, None, ""
    assert pauses

    async def visit(world: World, shortfall: str) -> None:
        nonlocal listing, problem
        listing, problem = await take_listing(world, words, picture, is_whole=is_whole), shortfall

    result = await rehearse(replace(prepared, options=replace(prepared.options, pauses=replace(pauses, visit=visit))))
    return listing, problem if listing else result.reason or "the run did not get there"
