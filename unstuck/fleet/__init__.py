"""Runs jobs on many machines through Temporal. Keep this file free of imports: the workflow sandbox loads it."""
