"""The tables of `cases.db` as they are today. Any change here needs a migration and a new `REVISION`."""

from sqlalchemy import JSON, Boolean, Column, Float, Index, Integer, MetaData, String, Table, Text

REVISION = "0003"
metadata = MetaData()

cases = Table(
    "cases",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("fingerprint", String(32), nullable=False, unique=True),
    Column("site", Text, nullable=False),
    Column("step", Text, nullable=False),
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
    # An id that a run's record names never comes to mean another case.
    sqlite_autoincrement=True,
)

elements = Table(
    "elements",
    metadata,
    Column("site", Text, primary_key=True),
    Column("step", Text, primary_key=True),
    Column("seen", JSON, nullable=False),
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
    Column("action", Text, nullable=False),
    Column("standing", Text, nullable=False),
    Column("step", Integer, nullable=False),
    Column("data", JSON, nullable=False),
)

charts = Table(
    "charts",
    metadata,
    Column("site", Text, primary_key=True),
    Column("step", Text, primary_key=True),
    Column("chart", JSON, nullable=False),
)

experiences = Table(
    "experiences",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("problem", Text, nullable=False),
    Column("solution", Text, nullable=False),
    Column("worked", Boolean, nullable=False),
    Column("at", Float, nullable=False),
)

skills = Table(
    "skills",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("site", Text, nullable=False),
    Column("step", Text, nullable=False, index=True),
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
    Column("scope", Text, nullable=False, index=True),
    Column("words", Text, nullable=False),
    Column("numbers", JSON, nullable=False),
    Column("times", Integer, nullable=False),
)
