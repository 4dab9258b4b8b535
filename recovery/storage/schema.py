"""The tables of `cases.db` at the current revision. A change needs a migration and a new `glance.REVISION`."""

import hashlib

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Dialect,
    Float,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    TypeDecorator,
)

metadata = MetaData()


class SafeText(TypeDecorator[str]):
    """Text from a page may hold half a surrogate pair, or a NUL, which PostgreSQL refuses."""

    impl, cache_ok = Text, True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.encode(errors="replace").decode().replace(
            "\0", "\0" if dialect.name == "sqlite" else "?"
        )


class KeyText(SafeText):
    """PostgreSQL indexes some 2,700 bytes at most."""

    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        value = super().process_bind_param(value, dialect)
        if dialect.name == "sqlite" or not value or len(value) <= 300:
            return value
        return f"{value[:260]} {hashlib.blake2b(value.encode(), digest_size=16).hexdigest()}"


cases = Table(
    "cases",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("fingerprint", String(32), nullable=False, unique=True),
    Column("site", KeyText, nullable=False),
    Column("step", KeyText, nullable=False),
    Column("symptom", Text, nullable=False),
    Column("cause", Text, nullable=False),
    Column("signs", JSON, nullable=False),
    Column("strategy", Text, nullable=False),
    Column("params", JSON, nullable=False),
    Column("successes", Integer, nullable=False),
    Column("failures", Integer, nullable=False),
    Column("seconds", Float, nullable=False),
    Column("used_at", Float, nullable=False),
    Column("trusted", Boolean, nullable=False),
    Index("cases_by_step", "site", "step"),
    Index("cases_by_cause", "cause", "used_at"),
    # Run records refer to cases by id, so an id is never reused.
    sqlite_autoincrement=True,
)

elements = Table(
    "elements",
    metadata,
    Column("site", KeyText, primary_key=True),
    Column("step", KeyText, primary_key=True),
    Column("seen", JSON, nullable=False),
)

writes = Table(
    "writes",
    metadata,
    Column("site", KeyText, primary_key=True),
    Column("step", KeyText, primary_key=True),
    Column("patterns", JSON, nullable=False),
)

counts = Table(
    "counts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("count", Integer, nullable=False),
)

ledger = Table(
    "ledger",
    metadata,
    Column("job", String(32), primary_key=True),
    Column("path", Text, primary_key=True),
    Column("action", SafeText, nullable=False),
    Column("standing", Text, nullable=False),
    Column("step", Integer, nullable=False),
    Column("data", JSON, nullable=False),
)

# An item's ledger is stored under its id. `holder` is the job that is working on it.
items = Table(
    "items",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("task", SafeText, nullable=False),
    Column("site", SafeText, nullable=False),
    Column("loop", Integer, nullable=False),
    Column("key", SafeText, nullable=False),
    Column("status", Text, nullable=False),
    Column("reason", SafeText, nullable=False),
    Column("run", Text, nullable=False),
    Column("holder", Text, nullable=False),
    Column("steps", Text, nullable=False),
    Column("file", SafeText, nullable=False),
    Column("last_step", Text, nullable=False),
    Column("inputs", JSON, nullable=False),
    Column("outputs", JSON, nullable=False),
    Column("changed_at", Float, nullable=False),
)

charts = Table(
    "charts",
    metadata,
    Column("site", KeyText, primary_key=True),
    Column("step", KeyText, primary_key=True),
    Column("chart", JSON, nullable=False),
)

# `runs` counts a job's passed runs, and `fitted_at` is that count when its model was last due.
baselines = Table(
    "baselines",
    metadata,
    Column("job", String(32), primary_key=True),
    Column("task", SafeText, nullable=False),
    Column("site", SafeText, nullable=False),
    Column("runs", Integer, nullable=False),
    Column("fitted_at", Integer, nullable=False),
    Column("model", LargeBinary),
)

nights = Table(
    "nights",
    metadata,
    Column("job", String(32), primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("night", JSON, nullable=False),
)

experiences = Table(
    "experiences",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("problem", SafeText, nullable=False),
    Column("solution", SafeText, nullable=False),
    Column("worked", Boolean, nullable=False),
    Column("at", Float, nullable=False),
)

skills = Table(
    "skills",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("site", KeyText, nullable=False),
    Column("step", KeyText, nullable=False, index=True),
    Column("card", JSON, nullable=False),
    Column("body", JSON, nullable=False),
    Column("trust", Float, nullable=False),
    Column("successes", Integer, nullable=False),
    Column("failures", Integer, nullable=False),
    sqlite_autoincrement=True,
)

reflections = Table(
    "reflections",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("scope", KeyText, nullable=False, index=True),
    Column("words", SafeText, nullable=False),
    Column("numbers", JSON, nullable=False),
    Column("times", Integer, nullable=False),
)

# Which attempt holds each of the fleet's jobs, and the files that its attempts have made.
leases = Table(
    "leases",
    metadata,
    Column("job", String(32), primary_key=True),
    Column("holder", Text, nullable=False),
)

files = Table(
    "files",
    metadata,
    Column("job", String(32), primary_key=True),
    Column("name", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)
