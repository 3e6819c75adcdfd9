"""An access token that is fetched when first needed, and again shortly before it ends or when it is refused."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from yologate.frontends.channels.transport.errors import StaleTokenError

T = TypeVar("T")

_EARLY_SECONDS = 300


class AccessToken:
    def __init__(self, fetch: Callable[[], Awaitable[tuple[str, int]]]) -> None:
        """`fetch` answers with a token and the seconds that it lasts."""
        self._fetch = fetch
        self._lock = asyncio.Lock()
        self._value = ""
        self._renew_at = 0.0

    async def _current(self, refused: str = "") -> str:
        async with self._lock:
            # The wall clock, since the monotonic one stands still while the computer sleeps.
            if self._value == refused or time.time() >= self._renew_at:
                self._value, seconds = await self._fetch()
                self._renew_at = time.time() + seconds - _EARLY_SECONDS
            return self._value

    async def use(self, call: Callable[[str], Awaitable[T]]) -> T:
        value = await self._current()
        try:
            return await call(value)
        except StaleTokenError:
            return await call(await self._current(refused=value))
