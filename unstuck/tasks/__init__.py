"""The task language: reading, checking and expanding task files."""
