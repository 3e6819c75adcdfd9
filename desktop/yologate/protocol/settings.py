"""What the user can set. Keys are no part of it: they live in the system keyring."""

from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

Provider = Literal["openai", "anthropic", "local"]
# How hard a model reasons. Empty leaves it to the model.
Effort = Literal["", "none", "low", "medium", "high"]


class ModelSettings(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    # "openai" is any OpenAI-compatible endpoint; "local" is the model that Yologate runs itself.
    provider: Provider
    # For "local": the name of a model that Yologate can download, or the path of a GGUF file.
    name: str
    # Empty for the provider's own.
    base_url: str = ""
    # 0: ask the server, or assume what its kind usually has.
    context_tokens: Annotated[int, Meta(ge=0)] = 0
    # "schema" drives a model that has no tool-call template through a JSON schema.
    tool_calls: Literal["auto", "native", "schema"] = "auto"
    effort: Effort = ""


class FeatureSettings(Struct, frozen=True, omit_defaults=True):
    """A feature's own keys of the settings file, one for each field."""


S = TypeVar("S", bound=FeatureSettings)


class Settings(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    model: ModelSettings | None = None
    hotkey: str = "Ctrl+Alt+Shift+S"
    theme: Literal["system", "light", "dark"] = "system"
    language: Literal["system", "en", "ko", "zh"] = "system"
    # What undo keeps, for each workspace.
    undo_megabytes: Annotated[int, Meta(ge=1)] = 2048
    undo_days: Annotated[int, Meta(ge=1)] = 30
    # In yolo and in scheduled work, how long a question waits before its task goes on without it.
    park_after_seconds: Annotated[float, Meta(gt=0)] = 120
    # More models, by label.
    models: dict[Annotated[str, Meta(pattern=r"^\S(.*\S)?\Z")], ModelSettings] = {}
    # Those whose own sign-in is used in place of a model.
    agents: list[str] = []
    # Each a label. With no default named, it is `model`, or else the first of the others.
    default_model: str = ""
    fallback_model: str = ""
    # The features' keys, which in the file stand beside the others.
    features: dict[str, Any] = {}

    def of(self, kind: type[S]) -> S:
        return msgspec.convert(self.features, kind)

    def including(self, own: FeatureSettings) -> "Settings":
        others = {key: value for key, value in self.features.items() if key not in own.__struct_fields__}
        return msgspec.structs.replace(self, features=others | msgspec.to_builtins(own))
