"""Every provider, by its name in the settings."""

from yologate.models.endpoint_address import EndpointAddress, parse_address
from yologate.models.providers.anthropic.provider import AnthropicProvider
from yologate.models.providers.openai.provider import OpenAIProvider
from yologate.models.providers.provider import ModelProvider
from yologate.protocol.settings import ModelSettings, Provider

PROVIDERS: dict[Provider, ModelProvider] = {"openai": OpenAIProvider(), "anthropic": AnthropicProvider()}
# What an unknown server and the local engine are taken to be.
USUAL: Provider = "openai"


def provider_of(settings: ModelSettings) -> ModelProvider:
    return PROVIDERS[USUAL if settings.provider == "local" else settings.provider]


def address_of(settings: ModelSettings) -> EndpointAddress:
    return parse_address(settings.base_url.strip() or provider_of(settings).own_url)
