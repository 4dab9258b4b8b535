"""Errors that users see."""

from __future__ import annotations


class UnstuckError(Exception):
    """Bad input or set-up. The message names the place, the cause and the mend."""

    def __init__(self, cause: str, mend: str = "", place: object = None) -> None:
        self.cause, self.mend, self.place = cause, mend, str(place) if place else ""
        where = f"{self.place}: " if self.place else ""
        super().__init__(f"{where}{cause}" + (f"\n  {mend}" if mend else ""))


class TaskError(UnstuckError):
    """A mistake in a task file, an input file or an operator's answer."""


class SetupError(UnstuckError):
    """Something that a run needs is missing or unusable: a browser, a database, a folder."""
