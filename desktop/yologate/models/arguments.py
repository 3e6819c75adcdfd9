"""A call's arguments on their way back to a model."""

from typing import Any

import msgspec


def as_object(arguments: str) -> dict[str, Any] | None:
    """None if they are malformed. Servers refuse a history that holds such a call, so it is sent with none."""
    try:
        return msgspec.json.decode(arguments, type=dict[str, Any])
    except (ValueError, RecursionError):
        return None
