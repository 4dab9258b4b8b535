"""Many machines, through Temporal. This file imports nothing, as the workflow's sandbox loads it."""
