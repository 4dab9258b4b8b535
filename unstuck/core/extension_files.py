"""Runs the Python files that `UNSTUCK_EXTENSIONS` names, once in a process."""

from __future__ import annotations

import os
import runpy
import traceback
from pathlib import Path

from unstuck.core.errors import SetupError, UnstuckError

SETTING = "UNSTUCK_EXTENSIONS"
_loaded: set[Path] = set()


def load_extensions() -> None:
    for file in (Path(each).expanduser().resolve() for each in os.environ.get(SETTING, "").split(os.pathsep) if each):
        if not file.is_file():
            raise SetupError(
                f"there is no file {file}", f"Give Python files, with `{os.pathsep}` between them.", SETTING
            )
        if file not in _loaded:
            try:
                runpy.run_path(str(file), run_name=f"unstuck_extension_{len(_loaded)}")
            except Exception as error:  # noqa: BLE001 (it is the user's own code)
                raise extension_error(error, str(file)) from None
            _loaded.add(file)


def extension_error(error: Exception, file: str) -> SetupError:
    """With the last line of that file that the error passed through."""
    lines = [each.lineno for each in traceback.extract_tb(error.__traceback__) if each.filename == file]
    line = lines[-1] if lines else getattr(error, "lineno", None)
    place = f"{file}:{line}" if line else file
    if isinstance(error, UnstuckError):
        return SetupError(error.cause, error.fix, place)
    return SetupError(f"the extension raised {type(error).__name__}: {error}", "Mend the extension.", place)
