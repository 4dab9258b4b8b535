"""Remembered cases, and the choice of what to try next."""
