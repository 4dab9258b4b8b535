"""Checks before and after an action."""
