"""Which element a step means."""
