"""The settings, the saved models in them, and which of those each conversation uses."""

import asyncio

from msgspec.structs import replace

from yologate.approval.event_bus import EventBus
from yologate.config import api_keys
from yologate.config.settings_file import load_settings, save_settings
from yologate.models import saved as choice
from yologate.models.pool import ModelPool
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Configured, Notice, Progress
from yologate.protocol.records import Conversation, SavedModel
from yologate.protocol.settings import Effort, ModelSettings, Settings
from yologate.store.store import Store
from yologate.text.translation import choose_language, tr


def no_model() -> str:
    return tr(
        "No model is set up. Choose one in the settings, or set YOLOGATE_BASE_URL and YOLOGATE_MODEL. "
        "Until then, !command runs a command through the gate."
    )


def _refuse_if_environment_decides() -> None:
    if choice.environment_model():
        raise YologateError(
            tr("YOLOGATE_BASE_URL and YOLOGATE_MODEL name the default. Start Yologate without them to change it.")
        )


class Configuration:
    def __init__(self, store: Store, bus: EventBus) -> None:
        self._store, self._bus = store, bus
        self.open_models = ModelPool(self._in_use)
        self._setting_up: asyncio.Task[None] | None = None

    def save(self, settings: Settings) -> None:
        save_settings(settings)
        choose_language(settings.language)
        self._bus.publish(Configured(settings))
        self.open_models.close_unused()

    def saved(self) -> list[SavedModel]:
        return choice.saved_models(load_settings())

    def _named(self, label: str) -> SavedModel:
        models = self.saved()
        if found := choice.labelled(models, label):
            return found
        raise YologateError(choice.no_such_model(label, models))

    def _in_use(self) -> list[ModelSettings]:
        models = self.saved()
        chosen = [choice.labelled(models, label) for label in self._store.conversations.chosen_models()]
        return [it.settings for it in models if it.settings and (it.is_default or it.is_fallback or it in chosen)]

    def chosen(self, conversation: Conversation) -> SavedModel:
        """One that is gone is an error: the default may be a service that this conversation was kept from."""
        if not conversation.model:
            if default := choice.default_model(load_settings()):
                return default
            raise YologateError(no_model())
        if found := choice.labelled(self.saved(), conversation.model):
            return found
        raise YologateError(
            tr(
                "This conversation's model, {model}, is no longer saved. Choose one with /model.",
                model=conversation.model,
            )
        )

    def fallback(self) -> SavedModel | None:
        return next((it for it in self.saved() if it.is_fallback), None)

    def choose(self, conversation: Conversation, label: str | None, effort: Effort | None = None) -> None:
        model = conversation.model if label is None else label and self._named(label).label
        with self._store.transaction():
            self._store.conversations.choose(conversation.id, model, conversation.effort if effort is None else effort)
            if label is not None:
                self._store.routing.release(conversation.id)
        self._bus.relist(conversation.id)
        self.open_models.close_unused()

    def set_default(self, label: str) -> None:
        if not (model := self._named(label)).is_default:
            _refuse_if_environment_decides()
            self.save(choice.with_default(load_settings(), model.label))

    def set_fallback(self, label: str) -> None:
        model = self._named(label) if label else None
        if model and model.agent:
            raise YologateError(
                tr("{agent} cannot be the fallback, since it cannot take over a model's turn.", agent=model.label)
            )
        self.save(replace(load_settings(), fallback_model=model.label if model else ""))

    def use_agent(self, agent: str) -> None:
        _refuse_if_environment_decides()
        self.save(choice.with_agent(load_settings(), agent))

    async def forget(self, label: str) -> None:
        model = self._named(label)
        if model.is_default:
            _refuse_if_environment_decides()
        # The key first: if the keyring stays locked, the model is still there to be forgotten again.
        if model.settings and (endpoint := choice.endpoint_of(model.settings)):
            left = choice.without(load_settings(), model)
            if endpoint not in map(choice.endpoint_of, filter(None, [left.model, *left.models.values()])):
                await asyncio.to_thread(api_keys.forget_key, *endpoint)
        self.save(choice.without(load_settings(), self._named(label)))
        told = tr("{model} was forgotten, so this conversation uses the default.", model=model.label)
        for id in self._store.conversations.forget_model(model.label):
            self._bus.keep(Notice(told, conversation=id))
            self._bus.relist(id)

    async def use_model(self, model: ModelSettings, key: str, as_default: bool) -> None:
        from yologate.models.discovery import set_up_model
        from yologate.tools.catalogue import tool_specs

        if self._setting_up:
            raise YologateError(tr("A model is being set up already."))
        self.open_models.close_idle_engine(model)
        self._setting_up = task = asyncio.create_task(
            set_up_model(
                model, key, lambda stage, done, total: self._bus.publish(Progress(stage, done, total)), tool_specs()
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
        self.open_models.key_changed(model)
        self.save(choice.with_model(load_settings(), model, as_default))

    def cancel_set_up(self) -> None:
        if self._setting_up:
            self._setting_up.cancel()

    async def close(self) -> None:
        self.cancel_set_up()
        await self.open_models.close()
