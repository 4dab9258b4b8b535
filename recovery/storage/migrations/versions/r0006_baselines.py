"""Each job's latest passed runs, and its model."""

from alembic import op
from sqlalchemy import JSON, Column, Integer, LargeBinary, String, Text

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "baselines",
        Column("job", String(32), primary_key=True),
        Column("task", Text, nullable=False),
        Column("site", Text, nullable=False),
        Column("runs", Integer, nullable=False),
        Column("fitted_at", Integer, nullable=False),
        Column("model", LargeBinary),
    )
    op.create_table(
        "nights",
        Column("job", String(32), primary_key=True),
        Column("number", Integer, primary_key=True, autoincrement=False),
        Column("night", JSON, nullable=False),
    )
