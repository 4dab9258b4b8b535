"""`unstuck items`: the keyed work items and their states."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from unstuck.cli.flags import Database
from unstuck.core.errors import TaskError
from unstuck.core.items import ItemStatus, WorkItem, identity

if TYPE_CHECKING:
    from unstuck.recovery.storage.items import StoredItems

app = typer.Typer(help="List, settle and forget the items that have a key.", no_args_is_help=True)
OfTask = Annotated[
    str | None, typer.Option("--task", metavar="NAME_OR_FILE", help="Only this task's. A file finds its own databases.")
]


class Settlement(StrEnum):
    DONE = "done"
    RETRY = "retry"


@contextlib.contextmanager
def _opened(db: str, task: str | None) -> Iterator[tuple[StoredItems, list[WorkItem]]]:
    from unstuck.core.redaction import Redactor
    from unstuck.recordings import load_whole
    from unstuck.recovery.storage.databases import Databases
    from unstuck.recovery.storage.items import StoredItems
    from unstuck.recovery.storage.ledger import StoredLedger
    from unstuck.recovery.storage.store import open_to_read

    file = task if task and Path(task).is_file() else None
    name = load_whole(file).name if file else task
    with contextlib.closing(open_to_read(db)) as store, contextlib.closing(Databases(store, file)) as databases:
        stored = StoredItems(databases, StoredLedger(store, "", Redactor()), Redactor())
        items = [item for item in stored.every() if name in (None, item.scope.task)]
        if databases.unreadable:
            raise databases.unreadable[0]
        yield stored, items


def _named(key: str, items: list[WorkItem]) -> WorkItem:
    found = [item for item in items if key == item.id or identity(key) == identity(item.key)]
    if not found:
        raise TaskError(f'there is no such item as "{key}"', "`unstuck items list` shows the keys.")
    if len(found) > 1:
        others = ", ".join(f"{each.id} ({each.scope.task}, {each.scope.site})" for each in found[:5])
        raise TaskError(f'{len(found)} items have the key "{key}"', f"Give --task, or one of these ids: {others}.")
    return found[0]


def _refuse_if_taken(stored: StoredItems, item: WorkItem) -> None:
    if stored.is_taken(item):
        raise TaskError(f'run {item.run} is working on item "{item.key}"', "Wait for that run to end, or cancel it.")


@app.command("list")
def list_items(
    task: OfTask = None,
    status: Annotated[ItemStatus | None, typer.Option(help="Only the items in this state.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a list of objects.")] = False,
    db: Database = "cases.db",
) -> None:
    """List the items, the oldest first."""
    from unstuck.terminal import print_table, printable

    with _opened(db, task) as (stored, items):
        rows = [_as_row(item, is_running=stored.is_taken(item)) for item in items]
    rows = [row for row in rows if status in (None, row["status"])]
    if as_json:
        print(json.dumps(rows))
    elif rows:
        shown = ("key", "status", "task", "site", "when", "reason")
        print_table(shown, ([row[name] or "" for name in shown] for row in rows))
    else:
        print(f"No such items in {printable(db)}.")


def _as_row(item: WorkItem, *, is_running: bool) -> dict[str, object]:
    when = datetime.fromtimestamp(item.changed_at).astimezone().isoformat(" ", "seconds")
    row = item.as_row() | ({"status": "running", "reason": None} if is_running else {})
    where = {"id": item.id, "task": item.scope.task, "site": item.scope.site, "when": when}
    return row | where | {"inputs": item.inputs, "outputs": item.outputs}


@app.command()
def settle(
    key: Annotated[str, typer.Argument(metavar="KEY")],
    verdict: Annotated[Settlement, typer.Argument(metavar="done|retry", help="It took effect, or it did not.")],
    task: OfTask = None,
    db: Database = "cases.db",
) -> None:
    """Say what became of an item's write in doubt. With `done`, a failed item counts as done by hand."""
    from unstuck.options import home
    from unstuck.recovery.storage.settling import settle_item
    from unstuck.runs.archive import Archive
    from unstuck.runs.parking import mark_settled
    from unstuck.terminal import printable

    with _opened(db, task) as (stored, items):
        item = _named(key, items)
        _refuse_if_taken(stored, item)
        item = settle_item(stored, item, took_effect=verdict is Settlement.DONE)
    if run := Archive(home()).get(item.run):
        mark_settled(run, verdict)
    print(printable(f'Item "{item.key}" is {item.status}: {item.reason}.'))


@app.command()
def forget(
    keys: Annotated[list[str] | None, typer.Argument(metavar="KEY...")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every item of --task.")] = False,
    task: OfTask = None,
    db: Database = "cases.db",
) -> None:
    """Forget items, so that the next run does them again from their first step."""
    from unstuck.terminal import counted

    if bool(keys) == everything or (everything and not task):
        raise TaskError("it is not clear which items to forget", "Give their keys, or --all with --task.")
    with _opened(db, task) as (stored, items):
        chosen = [_named(key, items) for key in keys] if keys else items
        for item in chosen:
            _refuse_if_taken(stored, item)
        for item in chosen:
            stored.forget(item)
    print(f"Forgot {counted(len(chosen), 'item')}.")
