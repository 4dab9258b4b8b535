"""Atomic writes of small files that another process may read at any time."""

from __future__ import annotations

import contextlib
import errno
import json
import os
import tempfile
from pathlib import Path
from typing import Any

from unstuck.core.errors import SetupError


def _replace(path: Path, content: bytes, mode: int) -> None:
    """Writes atomically. The temporary file is created with `mode`, so it is never readable more widely."""
    temporary = path.with_name(f".{os.urandom(6).hex()}.part")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with os.fdopen(
            os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0), mode), "wb"
        ) as file:
            file.write(content)
        temporary.replace(path)
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def write_private(path: Path, content: bytes) -> None:
    _replace(path, content, 0o600)


def write_whole(path: Path, content: bytes) -> None:
    """Atomically writes a user's file, keeping its permissions and any symlink to it."""
    try:
        kept = path.stat().st_mode if path.exists() else None
        _replace(path.resolve(), content, 0o666 if kept is None else 0o600)
        if kept is not None:
            path.chmod(kept)
    except OSError as error:
        fix = "Check that the folder can be written to, and that no other program has the file open."
        raise SetupError(f"cannot write the file: {error.strerror}", fix, path) from None


def check_writable(path: Path, label: str, place: object, *, is_folder: bool = False) -> None:
    """Finds out now, and not after the run's writes. It leaves nothing behind."""
    try:
        if not is_folder and path.is_dir():
            raise IsADirectoryError(errno.EISDIR, "it is a folder")
        folder = path.resolve() if is_folder else path.resolve().parent
        tempfile.TemporaryFile(dir=next(each for each in (folder, *folder.parents) if each.exists())).close()
    except (OSError, ValueError) as error:
        cause = f"cannot write {label}: {getattr(error, 'strerror', None) or error}"
        raise SetupError(cause, "Name a file in a folder that can be written to.", str(place)) from None


def write_json(path: Path, data: object) -> None:
    write_private(path, json.dumps(data, default=str).encode())


def read_json(path: Path) -> dict[str, Any] | None:
    try:
        data = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    return data if isinstance(data, dict) else None
