"""Retention: which steps to drop, so that the undo store stays within its size and age limits."""

import time
from collections.abc import Callable, Mapping
from functools import cached_property

from yologate.undo.index import StepIndex


class RetentionLimits:
    """The store at one moment. `protected` gives, for each conversation in yolo, the time at which that began."""

    def __init__(
        self, index: StepIndex, max_bytes: int, max_age_seconds: float, protected: Callable[[], Mapping[str, float]]
    ) -> None:
        self._index, self._max_bytes, self._max_age = index, max_bytes, max_age_seconds
        self._find_protected = protected

    @cached_property
    def _protected(self) -> Mapping[str, float]:
        return self._find_protected()

    @cached_property
    def _reserved(self) -> dict[int, int]:
        return self._index.protected_sizes(self._protected, surplus=False)

    def fits(self, size: int) -> bool:
        """Whether there is room, or would be once all that may go had gone."""
        if not size:
            return True
        return self._index.size() + size <= self._max_bytes or sum(self._reserved.values()) + size <= self._max_bytes

    def to_drop(self, size: int | None, keep: int = 0) -> list[int]:
        """The steps that are too old, and those that stand in the way of `size` more bytes."""
        dropped = self._index.older_than(time.time() - self._max_age)
        over = 0 if size is None else self._index.size() + size - self._max_bytes
        if not dropped and over <= 0:
            return []
        # What the user let in without room lies outside the limit while yolo lasts, or every later step would ask.
        surplus = self._index.protected_sizes(self._protected, surplus=True)
        # So does what an undo displaced, until it is too old: nobody agreed to lose it, and it may be the only copy.
        undone = {step: held for step, held in self._index.undone_sizes().items() if step not in dropped}
        kept = {keep, *surplus, *undone, *self._reserved}
        over -= sum(surplus.values()) + sum(undone.values())
        if over > 0:
            # Dropping older steps would not save one that cannot fit anyway.
            dropped |= self._index.larger_than(self._max_bytes - sum(self._reserved.values()) - (size or 0))
        dropped = {step: held for step, held in dropped.items() if step not in kept}
        over -= sum(dropped.values())
        with self._index.oldest_first() as steps:
            for step, held in steps:
                if over <= 0:
                    break
                if step not in kept and step not in dropped:
                    dropped[step] = held
                    over -= held
        return list(dropped)
