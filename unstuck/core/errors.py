"""The exceptions that unstuck raises for bad input or a broken set-up."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from unstuck.core.incident import Result
    from unstuck.core.redaction import Redactor


class UnstuckError(Exception):
    """Base class for errors caused by bad input or a broken set-up.

    A step that fails on the site does not raise: `run` returns a `Result` whose `status` says so.
    The message gives the place, the cause and the fix.

    Args:
        cause: What is wrong.
        fix: What the user can do about it, if known.
        place: Where it is wrong, such as `task.yaml:12`, a path or a flag. Stored as a string.

    Attributes:
        result: What the run had done, if the error came after it started. Otherwise None.

    Example:
        ```python
        try:
            result = unstuck.run("task.yaml")
        except unstuck.UnstuckError as error:
            print(error.place, error.cause, error.fix)
        ```
    """

    result: Result | None = None

    def __init__(self, cause: str, fix: str = "", place: object = None) -> None:
        self.cause, self.fix, self.place = cause, fix, str(place) if place else ""
        where = f"{self.place}: " if self.place else ""
        super().__init__(f"{where}{cause}" + (f"\n  {fix}" if fix else ""))

    @property
    def mend(self) -> str:
        """An alias of `fix`, kept for compatibility."""
        return self.fix

    def masked(self, redactor: Redactor) -> Self:
        """Returns a copy of this error with secrets masked.

        Args:
            redactor: Knows the run's secrets.
        """
        return type(self)(*redactor.clean([self.cause, self.fix, self.place]))


class TaskError(UnstuckError):
    """A mistake in a task file, an input file or an operator's answer.

    Args:
        cause: What is wrong, such as an unknown verb or a missing variable.
        fix: How to correct it.
        place: The file, and the line if known.

    Example:
        ```python
        try:
            unstuck.run("task.yaml")
        except unstuck.TaskError as error:
            print(f"Edit {error.place}: {error.cause}")
        ```
    """


class SetupError(UnstuckError):
    """Something that a run needs is missing or unusable, such as the browser, the database or a folder.

    Args:
        cause: What is missing or unusable.
        fix: The command or setting that corrects it.
        place: The path or option concerned, if any.

    Example:
        ```python
        try:
            unstuck.run("task.yaml", db="/read-only/cases.db")
        except unstuck.SetupError as error:
            print(error.fix)
        ```
    """


class AlreadyRunning(SetupError):
    """Another run of the same task, with the same variables and database, is in progress.

    Args:
        cause: What is already running.
        fix: What to do, usually to wait.
        place: Usually empty.

    Example:
        ```python
        from unstuck.core.errors import AlreadyRunning

        try:
            unstuck.run("task.yaml")
        except AlreadyRunning:
            print("Skipped: the previous run has not finished.")
        ```
    """
