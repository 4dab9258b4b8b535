"""Many jobs on one machine, in one browser."""
