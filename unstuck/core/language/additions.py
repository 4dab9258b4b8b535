"""The phrases that extensions have added, by kind. `same` holds groups of synonyms, each a line of synonyms.toml."""

from collections import defaultdict

ADDED: defaultdict[str, list[str]] = defaultdict(list)
