"""Drift charts, and the cases of other agents."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Float, Integer, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    keys = (Column(name, Text, primary_key=True) for name in ("site", "step"))
    op.create_table("charts", *keys, Column("chart", JSON, nullable=False))
    op.create_table(
        "experiences",
        Column("id", Integer, primary_key=True),
        *(Column(name, Text, nullable=False) for name in ("problem", "solution")),
        Column("worked", Boolean, nullable=False),
        Column("at", Float, nullable=False),
    )
