"""Applies a function to every string in JSON-like data."""

from collections.abc import Callable
from typing import Any


def changed_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: changed_texts(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [changed_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
