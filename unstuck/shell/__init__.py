"""Trying steps one at a time: the shell, pauses in a run, and writing what worked to a task file."""
