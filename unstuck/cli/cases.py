"""`unstuck cases`: what recovery has learned."""

from __future__ import annotations

import contextlib
import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from unstuck.cli.flags import Database
from unstuck.core.errors import SetupError, TaskError

if TYPE_CHECKING:
    from unstuck.recovery.cases import Case, CaseBase

app = typer.Typer(help="List, show, forget, export and import what recovery has learned.", no_args_is_help=True)
_MAX_FILE_BYTES = 200_000_000


@contextlib.contextmanager
def _case_base(db: str, *, create: bool = False) -> Iterator[CaseBase]:
    from unstuck.recovery.cases import CaseBase
    from unstuck.recovery.storage.store import Store, open_to_read

    with contextlib.closing(Store(db) if create else open_to_read(db)) as store:
        yield CaseBase(store)


def _get(base: CaseBase, number: int) -> Case:
    if not (case := base.get(number)):
        raise TaskError(f"there is no case {number}", "`unstuck cases list` shows the numbers.")
    return case


@app.command("list")
def list_cases(
    db: Database = "cases.db",
    as_json: Annotated[bool, typer.Option("--json", help="Print them as JSON.")] = False,
) -> None:
    """List the cases, newest first."""
    from unstuck.terminal import print_table, printable

    with _case_base(db) as base:
        cases = base.all()
    if as_json or not cases:
        print(json.dumps([case.to_row() for case in cases]) if as_json else f"No cases yet in {printable(db)}.")
        return
    rows = []
    for case in cases:
        problem, day = case.problem, time.strftime("%Y-%m-%d", time.localtime(case.used_at))
        worked = f"{case.successes} of {case.successes + case.failures}"
        rows.append(
            (case.id, problem.site.partition("://")[2], problem.step, problem.cause, case.strategy, worked, day)
        )
    print_table(("id", "site", "step", "cause", "strategy", "worked", "last used"), rows)


@app.command()
def show(number: Annotated[int, typer.Argument(metavar="ID")], db: Database = "cases.db") -> None:
    """Show one case in full."""
    from unstuck.terminal import printable

    with _case_base(db) as base:
        text = json.dumps(_get(base, number).to_row(), indent=2, ensure_ascii=False)
    print("\n".join(map(printable, text.split("\n"))))


@app.command()
def forget(
    numbers: Annotated[list[int] | None, typer.Argument(metavar="ID...")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Forget every case.")] = False,
    db: Database = "cases.db",
) -> None:
    """Forget cases. The write ledger is never touched."""
    from unstuck.terminal import counted

    if not numbers and not everything:
        raise TaskError("no case was named", "Give the numbers that `unstuck cases list` shows, or --all.")
    with _case_base(db) as base:
        chosen = {case.id for case in (base.all() if everything else [_get(base, each) for each in numbers or ()])}
        base.forget(chosen)
    print(f"Forgot {counted(len(chosen), 'case')}.")


@app.command()
def export(
    file: Annotated[Path | None, typer.Argument(help="Where to write. The default is standard output.")] = None,
    db: Database = "cases.db",
) -> None:
    """Write the cases as JSON."""
    from unstuck.recovery.transfer import export_cases

    with _case_base(db) as base:
        text = export_cases(base.all())
    if not file:
        print(text)
        return
    try:
        with contextlib.suppress(FileNotFoundError), file.open("rb") as old:
            if old.read(6) == b"SQLite":
                raise SetupError("this is a database, which exporting would overwrite", "Name a .json file.", file)
        file.write_text(text + "\n", encoding="ascii")
    except OSError as error:
        raise SetupError(f"cannot write it: {error.strerror}", "Name a file in a writable folder.", file) from None


@app.command("import")
def import_cases(
    file: Path,
    trust: Annotated[bool, typer.Option("--trust", help="Also let the steps that people taught be replayed.")] = False,
    db: Database = "cases.db",
) -> None:
    """Add the cases of an exported file."""
    from unstuck.core.extension_files import load_extensions
    from unstuck.core.task import Place
    from unstuck.recovery.transfer import parse_cases
    from unstuck.tasks.files import read_text

    load_extensions()
    cases = parse_cases(read_text(file, str(file), _MAX_FILE_BYTES, Place()), str(file), trusted=trust)
    with _case_base(db, create=True) as base:
        added = base.add(cases)
    print(f"Added {added} of {len(cases)} cases." + " The rest were known already." * (added < len(cases)))
