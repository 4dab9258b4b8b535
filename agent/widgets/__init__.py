"""Putting values into controls, native or scripted."""
