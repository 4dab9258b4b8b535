"""Detects and diagnoses stuck runs. It reads the trace and never uses a browser."""
