"""What several commands print."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from unstuck.core.errors import UnstuckError

if TYPE_CHECKING:
    from unstuck.core.incident import Result


def print_lines(lines: Iterable[str]) -> None:
    from unstuck.terminal import printable

    for line in lines:
        print(printable(line), file=sys.stderr, flush=True)


def report(error: UnstuckError) -> None:
    print_lines(str(error).split("\n"))


def offer_heals(result: Result) -> None:
    if not result.heals:
        return
    from unstuck.heals import shown_diff

    if diff := shown_diff(result.heals):
        print(f"\n{diff}\nTo make this permanent: unstuck heal {result.run} --apply", file=sys.stderr)
