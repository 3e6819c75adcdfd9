"""Web search's table in the settings file."""

from typing import Literal

from msgspec import Struct

from yologate.protocol.settings import FeatureSettings


class SearchProvider(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    provider: Literal["searxng", "brave", "tavily"]
    # Empty for the provider's own.
    base_url: str = ""


class SearchSettings(FeatureSettings, frozen=True):
    search: SearchProvider | None = None
