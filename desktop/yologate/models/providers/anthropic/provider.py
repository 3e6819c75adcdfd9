"""Anthropic, and servers that offer its Messages API."""

from types import ModuleType
from typing import TYPE_CHECKING, Any

from yologate.models.attempt import ATTEMPT, RETRIES
from yologate.models.endpoint import Endpoint
from yologate.models.providers.anthropic.messages import AnthropicMessages
from yologate.models.providers.provider import ModelProvider
from yologate.models.server_info import ListedModel, read_page, self_run_abilities
from yologate.models.wire.wire_format import Abilities, WireFormat

if TYPE_CHECKING:
    import anthropic


async def _watch_retries(request: "anthropic.APIRequest", call_next: "anthropic.AsyncCallNext") -> Any:
    """This SDK has no callback for a retry, so its middleware applies the policy that it documents."""
    import anthropic

    has_retries = request.retries_taken < RETRIES
    try:
        response = await call_next(request)
    except anthropic.APIConnectionError:
        if has_retries:
            ATTEMPT.get().retrying(None)
        raise
    status = response.status_code
    usually = "true" if status in (408, 409, 429) or status >= 500 else "false"
    if has_retries and status >= 400 and response.headers.get("x-should-retry", usually) == "true":
        ATTEMPT.get().retrying(status)
    return response


class AnthropicProvider(ModelProvider):
    own_url = "https://api.anthropic.com/v1"
    # It gives twenty at a time unless asked for more.
    models_path = "/models?limit=1000"
    headers = (("anthropic-version", "2023-06-01"),)

    def load(self) -> ModuleType:
        import anthropic.resources.messages

        return anthropic

    def client(self, **options: Any) -> Any:
        return self.load().AsyncAnthropic(**options, middleware=[_watch_retries], open_telemetry=False)

    def wire_format(self, host: str, name: str, abilities: Abilities) -> type[WireFormat]:
        return AnthropicMessages

    async def abilities(self, endpoint: Endpoint, name: str) -> Abilities:
        # Ollama, LM Studio and llama.cpp speak this API too, with far less room than Anthropic gives.
        if endpoint.address.origin.startswith("http:") and (abilities := await self_run_abilities(endpoint, name)):
            return abilities
        model = await read_page(endpoint, f"/models/{name}", ListedModel, beside=False) or ListedModel()
        return Abilities(model.max_input_tokens or 0, model.max_tokens or 0)
