"""The sentinel for other people's agents: the Monitor, its readers and its adapters."""
