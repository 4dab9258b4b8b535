"""Monitors the steps of any agent, without a browser."""
