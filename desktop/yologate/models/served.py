"""Opens a model that some server offers."""

import asyncio

from yologate.models.address import address_of
from yologate.models.anthropic_messages import MessagesModel
from yologate.models.endpoint import Endpoint
from yologate.models.openai_chat import ChatModel
from yologate.models.servers import anthropic_abilities, chat_abilities
from yologate.protocol.model import Model
from yologate.protocol.settings import ModelSettings


async def open_served(settings: ModelSettings, key: str) -> Model:
    endpoint = await Endpoint.open(settings.provider, address_of(settings), key)
    try:
        await endpoint.load_sdk()
        if settings.provider == "anthropic":
            return MessagesModel(endpoint, settings, await anthropic_abilities(endpoint, settings.name))
        return ChatModel(endpoint, settings, await chat_abilities(endpoint, settings.name))
    except BaseException:
        await asyncio.shield(endpoint.close())
        raise
