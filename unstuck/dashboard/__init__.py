"""The live page, its server, and reports."""
