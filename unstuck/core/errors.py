"""Errors that users see."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from unstuck.core.incident import Result
    from unstuck.core.redaction import Redactor


class UnstuckError(Exception):
    """Bad input or set-up. The message names the place, the cause and the fix."""

    # What the run had done, when the mistake showed only after it had begun.
    result: Result | None = None

    def __init__(self, cause: str, fix: str = "", place: object = None) -> None:
        self.cause, self.fix, self.place = cause, fix, str(place) if place else ""
        where = f"{self.place}: " if self.place else ""
        super().__init__(f"{where}{cause}" + (f"\n  {fix}" if fix else ""))

    @property
    def mend(self) -> str:
        """Another name for `fix`, which programs may use."""
        return self.fix

    def masked(self, redactor: Redactor) -> Self:
        return type(self)(*redactor.clean([self.cause, self.fix, self.place]))


class TaskError(UnstuckError):
    """A mistake in a task file, an input file or an operator's answer."""


class SetupError(UnstuckError):
    """Something that a run needs is missing or unusable: a browser, a database, a folder."""


class AlreadyRunning(SetupError):
    """Another run has the job."""
