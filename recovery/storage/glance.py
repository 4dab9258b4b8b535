"""What can be told of a database without SQLAlchemy, whose import takes as long as a script's whole start."""

from __future__ import annotations

import contextlib
import os
import sqlite3
from pathlib import Path

from unstuck.core.safety.write_states import UNSETTLED

# Of the tables in schema.py.
REVISION = "0007"
_IS_CLEAR = f"""SELECT version_num = ? AND NOT EXISTS (
    SELECT 1 FROM ledger WHERE job BETWEEN ? AND ? AND standing IN ({", ".join("?" * len(UNSETTLED))})
) FROM alembic_version"""


def is_absent(where: str) -> bool:
    """Whether `where` is the path of a file that does not exist yet."""
    return "://" not in where and not Path(where).expanduser().exists()


def is_plainly_clear(where: str, prefix: str) -> bool:
    """True only for a usable SQLite file, or the place for one, in which `unsettled_jobs` would find nothing."""
    path = Path(where).expanduser()
    if "://" in where or not os.access(path.parent, os.W_OK):
        return False
    if is_absent(where):
        return path.parent.is_dir()
    with contextlib.suppress(sqlite3.Error), contextlib.closing(sqlite3.connect(path, timeout=0)) as connection:
        found = connection.execute(_IS_CLEAR, [REVISION, prefix, f"{prefix}g", *(each.value for each in UNSETTLED)])
        return found.fetchall() == [(1,)] and os.access(path, os.W_OK)
    return False
