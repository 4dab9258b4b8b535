"""A self-correcting browser automation agent."""
