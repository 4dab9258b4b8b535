"""Stuck detection for other agents: the Monitor, trace readers, and adapters for browser-use and MCP."""
