"""Packs a job's input and output files for transfer through Temporal."""

from __future__ import annotations

import base64
import contextlib
import io
import os
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from unstuck.core.errors import TaskError
from unstuck.core.files import write_whole
from unstuck.core.task import Step, Task, walk
from unstuck.tasks import limits
from unstuck.tasks.grammar import TABLE_SUFFIXES, VERBS
from unstuck.tasks.tables import items_of
from unstuck.tasks.variables import expand

# Temporal takes 2 MB in one payload.
MAX_BYTES = 1_500_000
_MAX_UNPACKED_BYTES = 200_000_000


def pack(files: Mapping[str, bytes]) -> str:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in sorted(files.items()):
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return base64.b64encode(buffer.getvalue()).decode()


def unpack(packed: str) -> dict[str, bytes]:
    if not packed:
        return {}
    with zipfile.ZipFile(io.BytesIO(base64.b64decode(packed))) as archive:
        if sum(each.file_size for each in archive.infolist()) > _MAX_UNPACKED_BYTES:
            raise TaskError("the job's files are too large", "Split the job up.")
        return {name: archive.read(name) for name in archive.namelist()}


def place(files: Mapping[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        if Path(name).anchor or ".." in Path(name).parts:
            raise TaskError(f"the job's file {name} lies outside its folder", "Name files relative to the task.")
        write_whole(folder / name, content)


def inputs_of(
    task: Task, path: Path, names: Mapping[str, object], more: Iterable[Path]
) -> tuple[Path, dict[str, bytes]]:
    """Return the inputs' common folder and their contents by relative path. Absolute paths are left to the worker."""
    sources = {Path(step.place.file) for step in walk(task.steps)}
    for key in ("client_cert", "client_key"):
        if (file := getattr(task.browser, key)) and not Path(expand(file, names, task.place)).is_absolute():
            cause = f"`{key}` would put a private key into Temporal's history"
            raise TaskError(cause, "Name it by a full path that the workers have.", path)
    read = [*_files_read(task, task.steps, names), expand(task.browser.ca or "", names, task.place)]
    named = (task.folder / name for name in read if not Path(name).is_absolute())
    paths = {Path(os.path.abspath(each)) for each in (path, *sources, *more, *(one for one in named if one.is_file()))}  # noqa: PTH100 (links stay)
    root = Path(os.path.commonpath([each.parent for each in paths]))
    try:
        return root, {each.relative_to(root).as_posix(): each.read_bytes() for each in paths}
    except OSError as error:
        raise TaskError(f"cannot read it: {error.strerror}", "Check the path.", error.filename) from None


def text_in(content: bytes) -> str:
    """For finding a secret, which a workbook holds compressed."""
    with contextlib.suppress(zipfile.BadZipFile, RuntimeError), zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = (each for each in archive.infolist() if each.file_size < limits.TABLE_BYTES)
        content += b"".join(archive.read(each) for each in parts if each.filename.endswith(".xml"))
    return content.decode(errors="replace")


def _files_read(task: Task, steps: tuple[Step, ...], names: Mapping[str, object]) -> Iterator[str]:
    for step in steps:
        # A path that depends on run-time values cannot be resolved yet.
        with contextlib.suppress(TaskError):
            if step.value and _may_read_file(step):
                name = expand(step.value, names, step.place)
                yield from [name] if VERBS[step.verb].reads_file or name.lower().endswith(TABLE_SUFFIXES) else []
        rounds = [names]
        if VERBS[step.verb].iterates and any(
            "${" in (each.value or "") and _may_read_file(each) for each in walk(step.steps)
        ):
            with contextlib.suppress(TaskError):
                rounds = [{**names, step.name or "item": item} for item in items_of(step, names, task.folder)]
        for own in rounds:
            yield from _files_read(task, step.steps + step.otherwise, own)


def _may_read_file(step: Step) -> bool:
    return VERBS[step.verb].reads_file or VERBS[step.verb].iterates
