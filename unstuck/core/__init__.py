"""Frozen types, ports and the safety rules that every other part shares."""
