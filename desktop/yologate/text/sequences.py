"""Comparing sequences of lines."""

from collections.abc import Sequence


def common_start(old: Sequence[object], new: Sequence[object]) -> int:
    """How many items the two begin with alike."""
    unequal = (index for index, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(unequal, min(len(old), len(new)))
