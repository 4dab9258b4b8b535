"""Watches the steps of any agent, with no browser."""
