"""Alembic migrations of `cases.db`."""
