"""Stores past recoveries as cases, and chooses which strategy to try next."""
