"""Flags shared by several commands."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from unstuck.core.errors import TaskError

Vars = Annotated[list[str] | None, typer.Option("--var", metavar="NAME=VALUE", help="Set a variable.")]
Database = Annotated[str, typer.Option(metavar="PATH_OR_URL", envvar="UNSTUCK_DB", help="The case base.")]
ModelFile = Annotated[str | None, typer.Option("--model", metavar="FILE", help="Detectors from `unstuck train`.")]
Shadow = Annotated[list[str] | None, typer.Option(metavar="DETECTOR", help="Log its votes without counting them.")]
Rows = Annotated[str | None, typer.Option(metavar="FILE", help="Run the task once for each row of a CSV or workbook.")]
Key = Annotated[str | None, typer.Option(metavar="COLUMN", help="What identifies a row, which is then done once.")]
Results = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write a row for each job, as .csv, .xlsx or .json.")
]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet that --rows reads.")]
Encoding = Annotated[str | None, typer.Option(metavar="NAME", help="The encoding of --rows, such as cp1250.")]
Watch = Annotated[bool, typer.Option("--watch", help="Serve a live page of the run.")]
Headed = Annotated[bool, typer.Option("--headed", help="Show the browser's window.")]
Fresh = Annotated[bool, typer.Option("--fresh", help="Start over, even after a write in doubt.")]
Strict = Annotated[bool, typer.Option("--strict", help="Diagnose, and never recover.")]
Without = Annotated[list[str] | None, typer.Option(metavar="PART", help="Switch a part off.")]
PolicyFile = Annotated[str | None, typer.Option(metavar="FILE", help="Change the rules and budgets.")]


def _setting(metavar: str, about: str) -> Any:
    return typer.Option(metavar=metavar, help=about)


Locale = Annotated[str | None, _setting("TAG", "The browser's language and formats, such as de-DE.")]
Timezone = Annotated[str | None, _setting("NAME", "The browser's time zone, such as Europe/Berlin.")]
UserAgent = Annotated[str | None, _setting("TEXT", "What the browser calls itself.")]
Headers = Annotated[list[str] | None, _setting("'NAME: VALUE'", "A header for the task's sites.")]
HttpAuth = Annotated[str | None, _setting("USER:PASSWORD", "For a site that asks by HTTP authentication.")]
Proxy = Annotated[str | None, _setting("URL", "Connect through this proxy.")]
ProxyAuth = Annotated[str | None, _setting("USER:PASSWORD", "The proxy's login.")]
ProxyBypass = Annotated[list[str] | None, _setting("HOST", "Reach this host without the proxy.")]
Authority = Annotated[str | None, _setting("FILE", "Trust the certificate authorities in this PEM file too.")]
ClientCert = Annotated[str | None, _setting("FILE", "A client certificate, as PEM or .pfx.")]
ClientKey = Annotated[str | None, _setting("FILE", "Its key, if that is in a file of its own.")]
ClientPassphrase = Annotated[str | None, _setting("TEXT", "The passphrase of that key.")]
Cdp = Annotated[str | None, _setting("URL", "Attach to the running browser at this CDP address.")]
AnyCertificate = Annotated[bool, typer.Option("--ignore-https-errors", help="Accept any certificate.")]


def browser_settings(header: list[str] | None, **settings: object) -> dict[str, object]:
    """The flags that were given, as a task's `browser` key."""
    if any(":" not in each for each in header or ()):
        raise TaskError("it has no colon after its name", "Write it as --header 'X-Team: finance'", "--header")
    headers = {name.strip(): value.strip() for name, _, value in (each.partition(":") for each in header or ())}
    return {key: value for key, value in {**settings, "headers": headers}.items() if value}


def parts(without: list[str] | None) -> frozenset[str]:
    return frozenset(part.strip() for each in without or () for part in each.split(","))


def variables(pairs: list[str] | None) -> dict[str, object]:
    given: dict[str, object] = {}
    for number, pair in enumerate(pairs or (), 1):
        name, equals, value = pair.partition("=")
        if not equals or not name.strip():
            raise TaskError(
                "it has no NAME= before its value", "Write it as --var base=https://…", f"--var no. {number}"
            )
        given[name.strip()] = value
    return given


def check_output_paths(results: Path | None, junit: Path | None = None, *, inputs: Iterable[str | Path | None]) -> None:
    from unstuck.core.files import check_writable
    from unstuck.tasks.grammar import OUTPUT_SUFFIXES

    if results and results.suffix.lower() not in OUTPUT_SUFFIXES:
        raise TaskError("cannot tell its format", "End it in .csv, .xlsx or .json.", "--results")
    taken = {Path(each).resolve() for each in inputs if each}
    for flag, path in (("--results", results), ("--junit", junit)):
        if path and path.resolve() in taken:
            raise TaskError(f"it would replace the input {path}", "Name another file.", flag)
        if path:
            check_writable(path, str(path), flag)
