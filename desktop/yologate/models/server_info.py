"""What a model server tells about itself. Only ever a GET, so it is harmless to a server that knows no such page."""

import asyncio
import re
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from yologate.models.endpoint import Endpoint
from yologate.models.wire.wire_format import Abilities
from yologate.protocol.model import ModelDownError, ModelError

T = TypeVar("T")

USUAL_PORTS = {"Ollama": 11434, "LM Studio": 1234, "llama.cpp": 8080}
PROBE_SECONDS = 2.0
# Before a model's first request, where a wrong guess costs more than a wait.
FIRST_PROBE_SECONDS = 10.0
LIST_SECONDS = 20.0
# What Ollama and LM Studio give a model unless told otherwise, whatever the model could take.
_UNLOADED_TOKENS = 4096
_SOFTWARE_BY_DOMAIN = {".openrouter.ai": "openrouter", ".aliyuncs.com": "dashscope", ".mistral.ai": "mistral"}
_NOT_FOR_CHAT = re.compile(r"embed|rerank|whisper|(^|-)tts|dall-e|moderation", re.IGNORECASE)


class ListedModel(Struct):
    """Each service has its own name for the context."""

    id: str = ""
    owned_by: str | None = None
    context_length: int | None = None
    context_window: int | None = None
    max_model_len: int | None = None
    max_context_length: int | None = None
    max_input_tokens: int | None = None
    max_tokens: int | None = None
    # Only OpenRouter has this.
    supported_parameters: list[str] | None = None


class _Listing(Struct):
    # Null from an Ollama that has no models.
    data: list[ListedModel] | None


class _LlamaSlot(Struct):
    n_ctx: int = 0


class _LlamaProps(Struct):
    default_generation_settings: _LlamaSlot
    chat_template: str = ""
    chat_template_caps: dict[str, Any] = {}


class _OllamaModel(Struct):
    name: str
    context_length: int = 0
    capabilities: list[str] | None = None


class _OllamaModels(Struct):
    models: list[_OllamaModel]

    def named(self, name: str) -> _OllamaModel:
        names = (name.lower(), f"{name.lower()}:latest")
        return next((model for model in self.models if model.name.lower() in names), _OllamaModel(name))


class _StudioModel(Struct):
    id: str
    state: str
    loaded_context_length: int = 0


class _StudioModels(Struct):
    data: list[_StudioModel]


async def list_entries(endpoint: Endpoint, path: str, seconds: float) -> list[ListedModel]:
    with endpoint.explained():
        async with asyncio.timeout(seconds):
            listing = msgspec.json.decode(await endpoint.get(path, seconds), type=_Listing | list[ListedModel])
    return listing if isinstance(listing, list) else listing.data or []


async def read_page(endpoint: Endpoint, path: str, shape: type[T], beside: bool = True) -> T | None:
    """None where the server has no such page."""
    try:
        with endpoint.explained():
            page = await (endpoint.get_beside if beside else endpoint.get)(path, LIST_SECONDS)
            return msgspec.json.decode(page, type=shape)
    except ModelDownError:
        raise
    except ModelError:
        return None


async def model_names(endpoint: Endpoint, path: str = "/models", seconds: float = LIST_SECONDS) -> list[str]:
    listed = await list_entries(endpoint, path, seconds)
    return [model.id for model in listed if model.id and not _NOT_FOR_CHAT.search(model.id)]


def software_by_host(endpoint: Endpoint) -> str:
    host = f".{endpoint.address.host}"
    return next((software for domain, software in _SOFTWARE_BY_DOMAIN.items() if host.endswith(domain)), "")


async def self_run_abilities(endpoint: Endpoint, name: str) -> Abilities | None:
    if props := await read_page(endpoint, "/props", _LlamaProps):
        # Older versions show only the template itself.
        mentions_tools = "tool" in props.chat_template or not props.chat_template
        native = props.chat_template_caps.get("supports_tool_calls", mentions_tools)
        return Abilities(props.default_generation_settings.n_ctx, native_calls=native, software="llama.cpp")
    if running := await read_page(endpoint, "/api/ps", _OllamaModels):
        tokens = running.named(name).context_length
        capabilities = (await read_page(endpoint, "/api/tags", _OllamaModels) or running).named(name).capabilities
        if name.endswith((":cloud", "-cloud")):
            return Abilities()
        native = not capabilities or "tools" in capabilities
        return Abilities(tokens or _UNLOADED_TOKENS, native_calls=native, provisional=not tokens, software="ollama")
    if studio := await read_page(endpoint, "/api/v0/models", _StudioModels):
        tokens = next((model.loaded_context_length for model in studio.data if model.id == name), 0)
        return Abilities(tokens or _UNLOADED_TOKENS, provisional=not tokens)
    return None
