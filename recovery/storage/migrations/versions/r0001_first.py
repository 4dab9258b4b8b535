"""Cases, remembered elements, diagnosis counts and the write ledger."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Float, Integer, String, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "cases",
        Column("id", Integer, primary_key=True),
        Column("fingerprint", String(32), nullable=False, unique=True),
        *(Column(name, Text, nullable=False) for name in ("site", "step", "symptom", "cause", "strategy")),
        *(Column(name, JSON, nullable=False) for name in ("signs", "params")),
        *(Column(name, Integer, nullable=False) for name in ("successes", "failures")),
        *(Column(name, Float, nullable=False) for name in ("seconds", "used_at")),
        Column("trusted", Boolean, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("cases_by_step", "cases", ["site", "step"])
    op.create_index("cases_by_cause", "cases", ["cause", "used_at"])
    op.create_table(
        "elements",
        Column("site", Text, primary_key=True),
        Column("step", Text, primary_key=True),
        Column("seen", JSON, nullable=False),
    )
    op.create_table("counts", Column("name", Text, primary_key=True), Column("count", Integer, nullable=False))
    op.create_table(
        "ledger",
        Column("job", String(32), primary_key=True),
        Column("path", Text, primary_key=True),
        Column("action", Text, nullable=False),
        Column("standing", Text, nullable=False),
        Column("step", Integer, nullable=False),
        Column("data", JSON, nullable=False),
    )
