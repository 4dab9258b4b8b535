"""Finds a secret's value: in the environment, or in a file or a command that the environment names."""

from __future__ import annotations

import subprocess
from collections.abc import Mapping
from pathlib import Path

from unstuck.core.errors import TaskError
from unstuck.core.task import Place

_COMMAND_SECONDS = 60


def secret_from(environ: Mapping[str, str], name: str, place: Place) -> str | None:
    """A task cannot name the file or the command, so a task from someone else cannot read or run anything."""
    if environ.get(name):
        return environ[name]
    try:
        if path := environ.get(source := f"{name}_FILE"):
            return Path(path).expanduser().read_text(encoding="utf-8-sig").rstrip("\r\n")
        if command := environ.get(source := f"{name}_COMMAND"):
            # Its standard error is left alone, as it may have to ask for a passphrase.
            output = subprocess.check_output(command, shell=True, timeout=_COMMAND_SECONDS)
            return output.decode("utf-8-sig").rstrip("\r\n")
    except OSError as error:
        problem = str(error.strerror)
    except UnicodeDecodeError:
        problem = "it is not text in UTF-8"
    except subprocess.CalledProcessError as error:
        problem = f"it ended with exit code {error.returncode}"
    except subprocess.TimeoutExpired:
        problem = f"it took more than {_COMMAND_SECONDS} s"
    else:
        return environ.get(name)
    raise TaskError(f"the secret {name} cannot be read from {source}: {problem}", f"Correct {source}.", place)
