"""OpenAI, and every service and server that is compatible with it."""

import re
from types import ModuleType
from typing import TYPE_CHECKING, Any

from yologate.models.attempt import ATTEMPT
from yologate.models.endpoint import Endpoint
from yologate.models.errors import Refusal
from yologate.models.providers.openai.chat import ChatCompletions
from yologate.models.providers.openai.ollama_chat import OllamaChat
from yologate.models.providers.openai.responses import OpenAIResponses
from yologate.models.providers.provider import ModelProvider
from yologate.models.server_info import LIST_SECONDS, ListedModel, list_entries, self_run_abilities, software_by_host
from yologate.models.wire.wire_format import Abilities, WireFormat
from yologate.protocol.model import ModelDownError, ModelError

if TYPE_CHECKING:
    import openai

_NEEDS_RESPONSES = re.compile(r"gpt-(5\.([4-9]|\d\d)|[6-9])|(gpt-5|o\d).*-(pro|codex)")
_ASKS_FOR_RESPONSES = re.compile(r"/responses|responses (api|endpoint)", re.IGNORECASE)
_OWNERS_ON_SELF_RUN_SERVERS = ("llamacpp", "library", "organization_owner")


def _on_retry(event: "openai.RetryEvent") -> None:
    ATTEMPT.get().retrying(event.status_code if event.reason == "http" else None)


class OpenAIProvider(ModelProvider):
    own_url = "https://api.openai.com/v1"

    def load(self) -> ModuleType:
        import openai.resources.chat
        import openai.resources.responses

        return openai

    def client(self, **options: Any) -> Any:
        return self.load().AsyncOpenAI(**options, on_retry=_on_retry)

    def wire_format(self, host: str, name: str, abilities: Abilities) -> type[WireFormat]:
        if abilities.software == "ollama":
            return OllamaChat
        return OpenAIResponses if host == "api.openai.com" or _NEEDS_RESPONSES.match(name) else ChatCompletions

    def instead_of(self, used: type[WireFormat], refusal: Refusal) -> type[WireFormat] | None:
        if used is ChatCompletions:
            return OpenAIResponses if _ASKS_FOR_RESPONSES.search(refusal.text) else None
        return ChatCompletions if refusal.is_unknown_path else None

    async def abilities(self, endpoint: Endpoint, name: str) -> Abilities:
        software = software_by_host(endpoint)
        try:
            listed = await list_entries(endpoint, "/models", LIST_SECONDS)
        except ModelDownError:
            raise
        except ModelError:
            return Abilities(software=software)
        self_run = endpoint.address.origin.startswith("http:") or any(
            model.owned_by in _OWNERS_ON_SELF_RUN_SERVERS for model in listed
        )
        if self_run and (abilities := await self_run_abilities(endpoint, name)):
            return abilities
        model = next((model for model in listed if model.id == name), ListedModel())
        told = model.max_model_len or model.context_length or model.context_window or model.max_context_length
        software = "openrouter" if model.supported_parameters else "vllm" if model.owned_by == "vllm" else software
        return Abilities(told or model.max_input_tokens or 0, software=software)
