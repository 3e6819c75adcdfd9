"""How much a program may send before it counts as flooding."""

import time

# Of one message.
MAX_BYTES = 16_000_000

BURST_BYTES, BYTES_A_SECOND = 2 * MAX_BYTES, 1_000_000
BURST_MESSAGES, MESSAGES_A_SECOND = 20_000, 500


class RateLimit:
    def __init__(self) -> None:
        self.is_spent = False
        self.renew()

    def renew(self) -> None:
        """For a request of ours, never for an answer, which the program itself can bring about."""
        self._bytes, self._messages, self._at = float(BURST_BYTES), float(BURST_MESSAGES), time.monotonic()

    def spend(self, size: int, messages: int) -> None:
        seconds = time.monotonic() - self._at
        self._at += seconds
        self._bytes = min(BURST_BYTES, self._bytes + seconds * BYTES_A_SECOND) - size
        self._messages = min(BURST_MESSAGES, self._messages + seconds * MESSAGES_A_SECOND) - messages
        self.is_spent |= self._bytes < 0 or self._messages < 0
