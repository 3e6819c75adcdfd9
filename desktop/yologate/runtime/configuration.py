"""The settings, and the model that they name."""

import asyncio

from msgspec.structs import replace

from yologate.host.language import choose_language, tr
from yologate.host.settings import load_settings, save_settings
from yologate.models.choice import configured_model
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Configured, Progress
from yologate.protocol.model import Model
from yologate.protocol.settings import ModelSettings, Settings
from yologate.runtime.hub import Hub


class Configuration:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._opening = asyncio.Lock()
        self._open: tuple[ModelSettings, Model] | None = None
        self._setting_up: asyncio.Task[None] | None = None

    def save(self, settings: Settings) -> None:
        save_settings(settings)
        choose_language(settings.language)
        self._hub.publish(Configured(settings))

    async def model(self) -> Model:
        from yologate.models.catalogue import open_model

        wanted = configured_model(load_settings())
        if wanted is None:
            raise YologateError(
                tr(
                    "No model is set up. Choose one in the settings, or set YOLOGATE_BASE_URL and YOLOGATE_MODEL. "
                    "Until then, !command runs a command through the gate."
                )
            )
        async with self._opening:
            if self._open is None or self._open[0] != wanted:
                await self._close_model()
                self._open = wanted, await open_model(wanted)
            return self._open[1]

    async def use_model(self, model: ModelSettings, key: str) -> None:
        from yologate.models.catalogue import set_up_model
        from yologate.tools.catalogue import tool_specs

        if self._setting_up:
            raise YologateError(tr("A model is being set up already."))
        self._setting_up = task = asyncio.create_task(
            set_up_model(
                model, key, lambda stage, done, total: self._hub.publish(Progress(stage, done, total)), tool_specs()
            )
        )
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
            self._setting_up = None
        if task.cancelled():
            raise YologateError(tr("Set-up was cancelled."))
        task.result()
        # Its key may have changed where its settings have not.
        await self._close_model()
        self.save(replace(load_settings(), model=model))

    def cancel_set_up(self) -> None:
        if self._setting_up:
            self._setting_up.cancel()

    async def _close_model(self) -> None:
        if opened := self._open:
            self._open = None
            await opened[1].close()

    async def close(self) -> None:
        self.cancel_set_up()
        await self._close_model()
