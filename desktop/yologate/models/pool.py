"""The models that are open. Conversations share them, and none is closed under a request."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from yologate.models.saved import endpoint_of
from yologate.protocol.errors import YologateError
from yologate.protocol.model import Model
from yologate.protocol.settings import ModelSettings


@dataclass(eq=False)
class _Entry:
    settings: ModelSettings
    opening: asyncio.Task[Model]
    users: int = 0
    # It was opened with a key that has been replaced since.
    is_stale: bool = False

    @property
    def has_failed(self) -> bool:
        return self.opening.done() and (self.opening.cancelled() or self.opening.exception() is not None)


def _shared(settings: ModelSettings) -> ModelSettings:
    """Effort goes with each request, so it needs no second connection or engine."""
    return replace(settings, effort="")


class ModelPool:
    def __init__(self, wanted: Callable[[], Iterable[ModelSettings]]) -> None:
        """`wanted` gives those that a next request may go to, which stay open."""
        self._wanted = wanted
        self._entries: list[_Entry] = []
        self._closing: set[asyncio.Task[None]] = set()

    @contextlib.asynccontextmanager
    async def use(self, settings: ModelSettings) -> AsyncIterator[Model]:
        settings = _shared(settings)
        entry = next((it for it in self._entries if it.settings == settings and not it.is_stale), None)
        if entry is None:
            self.close_unused()
            self._entries.append(entry := _Entry(settings, asyncio.create_task(self._open(settings))))
        entry.users += 1
        try:
            # Stop in one conversation must not cancel it for another.
            yield await asyncio.shield(entry.opening)
        finally:
            entry.users -= 1
            self.close_unused()

    async def _open(self, settings: ModelSettings) -> Model:
        from yologate.models.discovery import open_model

        # An engine gives its memory back before the next takes it.
        await self._closed()
        return await open_model(settings)

    def key_changed(self, model: ModelSettings) -> None:
        for entry in self._entries:
            entry.is_stale |= model.provider != "local" and endpoint_of(entry.settings) == endpoint_of(model)
        self.close_unused()

    def close_idle_engine(self, model: ModelSettings) -> None:
        """Before set-up starts one of its own for the same weights."""
        for entry in self._entries.copy():
            if not entry.users and entry.settings.provider == "local" and entry.settings.name == model.name:
                self._close(entry)

    def close_unused(self) -> None:
        if idle := [entry for entry in self._entries if not entry.users]:
            try:
                wanted = set(map(_shared, self._wanted()))
            except YologateError:
                # The settings are being edited.
                wanted = {entry.settings for entry in idle}
            for entry in idle:
                if entry.is_stale or entry.has_failed or not entry.opening.done() or entry.settings not in wanted:
                    self._close(entry)

    def _close(self, entry: _Entry) -> None:
        async def close() -> None:
            await asyncio.wait([entry.opening])
            if not entry.has_failed:
                await entry.opening.result().close()

        self._entries.remove(entry)
        entry.opening.cancel()
        self._closing.add(task := asyncio.create_task(close()))
        task.add_done_callback(self._closing.discard)

    async def _closed(self) -> None:
        if self._closing:
            await asyncio.wait(self._closing)

    async def close(self) -> None:
        for entry in self._entries.copy():
            self._close(entry)
        await self._closed()
