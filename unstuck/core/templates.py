"""Replaces a data row's values with placeholders and back, so that what is learned on one row applies to the next."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any

# Rare brackets, so that text from a page or a person is not mistaken for a placeholder.
_OPEN, _CLOSE = "\u27e6", "\u27e7"
_PLACEHOLDER = re.compile(f"{_OPEN}([^{_CLOSE}]*){_CLOSE}")


def flatten(names: Mapping[str, object]) -> dict[str, str]:
    flat: dict[str, str] = {}
    for name, value in names.items():
        if isinstance(value, str):
            flat[name] = value
        elif isinstance(value, Mapping):
            flat.update({f"{name}.{key}": item for key, item in value.items() if isinstance(item, str)})
    return flat


def generalise(data: Any, words: Mapping[str, str]) -> Any:
    """Each whole occurrence of a value becomes its name. The longest value wins."""
    names = {value: name for name, value in reversed(list(words.items())) if value.strip()}
    if not names:
        return data
    values = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    finder = re.compile(rf"(?<![^\W_])(?:{values})(?![^\W_])")
    return _map_texts(data, lambda text: finder.sub(lambda found: f"{_OPEN}{names[found[0]]}{_CLOSE}", text))


def specialise(data: Any, words: Mapping[str, str]) -> Any:
    """The inverse of `generalise`. Raises KeyError for a name that has no value now."""
    return _map_texts(data, lambda text: _PLACEHOLDER.sub(lambda found: words[found[1]], text))


def as_written(data: Any, words: Mapping[str, str]) -> Any:
    """Like `generalise`, but with the task file's `${name}` syntax."""
    escaped = _map_texts(data, lambda text: text.replace("${", "$${"))
    return with_references(generalise(escaped, words))


def with_references(data: Any) -> Any:
    """Rewrites placeholders as `${name}`."""
    return _map_texts(data, lambda text: _PLACEHOLDER.sub(r"${\1}", text))


def _map_texts(data: Any, change: Callable[[str], str]) -> Any:
    if isinstance(data, str):
        return change(data)
    if isinstance(data, Mapping):
        return {key: _map_texts(value, change) for key, value in data.items()}
    return [_map_texts(item, change) for item in data] if isinstance(data, list | tuple) else data
