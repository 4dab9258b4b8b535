"""Skills, and what is remembered of a language model's steps."""

from alembic import op
from sqlalchemy import JSON, Column, Float, Integer, Text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "skills",
        Column("id", Integer, primary_key=True),
        Column("site", Text, nullable=False),
        Column("step", Text, nullable=False, index=True),
        *(Column(name, JSON, nullable=False) for name in ("card", "body")),
        Column("trust", Float, nullable=False),
        *(Column(name, Integer, nullable=False) for name in ("successes", "failures")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "reflections",
        Column("id", Integer, primary_key=True),
        Column("kind", Text, nullable=False),
        Column("scope", Text, nullable=False, index=True),
        Column("words", Text, nullable=False),
        Column("numbers", JSON, nullable=False),
        Column("times", Integer, nullable=False),
    )
