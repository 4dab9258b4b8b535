"""The leases and files of the fleet's jobs."""

from alembic import op
from sqlalchemy import Column, LargeBinary, String, Text

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table("leases", Column("job", String(32), primary_key=True), Column("holder", Text, nullable=False))
    op.create_table(
        "files",
        Column("job", String(32), primary_key=True),
        Column("name", Text, primary_key=True),
        Column("content", LargeBinary, nullable=False),
    )
