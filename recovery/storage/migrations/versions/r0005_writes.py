"""The writes that each step is remembered to send."""

from alembic import op
from sqlalchemy import JSON, Column, Text

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "writes",
        Column("site", Text, primary_key=True),
        Column("step", Text, primary_key=True),
        Column("patterns", JSON, nullable=False),
    )
