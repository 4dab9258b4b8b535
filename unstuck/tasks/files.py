"""Reads text files in the encodings that editors and spreadsheets produce."""

from __future__ import annotations

import codecs
import re
from pathlib import Path

from unstuck.core.errors import TaskError
from unstuck.core.task import Place
from unstuck.tasks.suggest import nearest, shown

# UTF-32 comes first because its little-endian mark begins with that of UTF-16.
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_OFFICE_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_SURELY_UTF8 = re.compile(rb"\xc3[\x80-\xbf]|\xe2[\x80-\x82][\x80-\xbf]")
_SAVE_AS_UTF8 = "Save it as plain text in UTF-8."


def missing_file(path: Path, label: str, place: Place | None, *, suggest_similar: bool = True) -> TaskError:
    try:
        near = nearest(path.name, (entry.name for entry in path.parent.iterdir())) if suggest_similar else None
    except (OSError, ValueError):
        near = None
    general = "Check the path. A file that a task names is relative to that task." if place else "Check the path."
    fix = f"Did you mean `{near}`?" if near and near != path.name else general
    return TaskError(f"there is no file `{label}`", fix, place or Place(label))


def read_text(path: Path, label: str, limit: int, named_at: Place | None = None) -> str:
    """Return the file's text with `\\n` line endings. Error messages name the file as `label`."""
    return text_of(read_bytes(path, label, limit, named_at), label)[0]


def known_encoding(name: str, place: Place | str) -> str:
    try:
        b"\0\0\0\0".decode(name)
    except (LookupError, ValueError):
        raise TaskError(f"{shown(name)} is not an encoding", "Give one such as cp1250 or shift_jis.", place) from None
    return name


def read_bytes(path: Path, label: str, limit: int, named_at: Place | None = None) -> bytes:
    place = named_at or Place(label)
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise missing_file(path, label, named_at, suggest_similar="${" not in label) from None
    except OSError as error:
        reason = "it is a folder" if isinstance(error, IsADirectoryError) else error.strerror
        raise TaskError(f"cannot read `{label}`: {reason}", "Name a file that you may read.", place) from None
    if len(data) > limit:
        raise TaskError(f"`{label}` is larger than the limit of {limit // 1_000_000} MB", "Split it up.", place)
    return data


def text_of(data: bytes, label: str, encoding: str | None = None) -> tuple[str, bool]:
    """The text, and whether it was read as Windows-1252 only because nothing said otherwise."""
    text, is_default = _decode(data, label, encoding)
    text = text.lstrip("\ufeff").removesuffix("\x1a")
    if "\0" in text:
        raise TaskError(
            "this is not a text file", _SAVE_AS_UTF8, Place(label, text.count("\n", 0, text.find("\0")) + 1)
        )
    # `\r\r\n` is what Windows makes of CRLF written in text mode.
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n"), is_default


def _decode(data: bytes, label: str, encoding: str | None) -> tuple[str, bool]:
    if data.startswith(_OFFICE_SIGNATURES):
        fix = "Save a table as CSV or with a name that ends in .xlsx, and a task as plain text."
        raise TaskError("this is a workbook or an archive, not a text file", fix, Place(label))
    declared = next((name for mark, name in _BOMS if data.startswith(mark)), None) or encoding or _unmarked_utf16(data)
    try:
        return data.decode(declared or "utf-8"), False
    except UnicodeDecodeError as error:
        position = error.start
    # Reading a damaged UTF-8 file as Windows-1252 would garble its good letters silently.
    if not declared and not _SURELY_UTF8.search(data):
        try:
            return data.decode("cp1252"), True
        except UnicodeDecodeError as error:
            position = error.start
    place = Place(label, data.count(b"\n", 0, position) + 1)
    raise TaskError(
        f"the file is damaged here, or is not {encoding or 'UTF-8, UTF-16 or Windows-1252'}", _SAVE_AS_UTF8, place
    )


def _unmarked_utf16(data: bytes) -> str | None:
    even, odd = data[0:400:2].count(0), data[1:400:2].count(0)
    if max(even, odd) * 4 <= len(data[:400]) or min(even, odd) * 4 > max(even, odd):
        return None
    return "utf-16-be" if even > odd else "utf-16-le"
