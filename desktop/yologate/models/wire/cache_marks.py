"""Where Claude is told to cache a prompt, through whichever API."""

from collections.abc import Sequence
from typing import Any

CACHED = {"cache_control": {"type": "ephemeral"}}


def cache_points(turns: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """The last turn, and the one that ended the request before: a cache is looked for only twenty blocks back."""
    replies = [index for index, turn in enumerate(turns) if index and turn["role"] == "assistant"]
    return [
        turn for turn in (*(turns[index - 1] for index in replies[-1:]), *turns[-1:]) if turn["role"] != "assistant"
    ]
