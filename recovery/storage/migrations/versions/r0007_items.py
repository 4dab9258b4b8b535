"""The keyed work items."""

from alembic import op
from sqlalchemy import JSON, Column, Float, Integer, String, Text

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "items",
        Column("id", String(32), primary_key=True),
        Column("task", Text, nullable=False),
        Column("site", Text, nullable=False),
        Column("loop", Integer, nullable=False),
        Column("key", Text, nullable=False),
        Column("status", Text, nullable=False),
        Column("reason", Text, nullable=False),
        Column("run", Text, nullable=False),
        Column("holder", Text, nullable=False),
        Column("steps", Text, nullable=False),
        Column("file", Text, nullable=False),
        Column("last_step", Text, nullable=False),
        Column("inputs", JSON, nullable=False),
        Column("outputs", JSON, nullable=False),
        Column("changed_at", Float, nullable=False),
    )
