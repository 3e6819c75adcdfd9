"""Settings that name several scripted models."""

from yologate.protocol.commands import ListSavedModels, SaveSettings
from yologate.protocol.settings import ModelSettings, Settings


def at(server, name, **more):
    return ModelSettings("openai", name, server.url, **more)


def save(chat, model=None, **more):
    chat.send(SaveSettings(Settings(model, **more)))


def labels(chat):
    return [it.label for it in chat.send(ListSavedModels())]
