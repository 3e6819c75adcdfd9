"""What the user can set. Keys are no part of it: they live in the system keyring."""

from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

Provider = Literal["openai", "anthropic", "local"]
# How hard a model reasons. Empty leaves it to the model.
Effort = Literal["", "none", "low", "medium", "high"]
ChannelName = Literal["feishu", "dingtalk", "telegram"]
CHANNEL_NAMES: tuple[ChannelName, ...] = get_args(ChannelName)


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


class ChannelSettings(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    # Telegram has none.
    app_id: str = ""
    # Empty for the vendor's own.
    base_url: str = ""
    # DingTalk shows buttons only with one.
    card_template: str = ""
    # The owner's direct chat also gets the requests of other conversations.
    every_request: bool = True


class SearchSettings(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    provider: Literal["searxng", "brave", "tavily"]
    # Empty for the provider's own.
    base_url: str = ""


class Settings(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    model: ModelSettings | None = None
    hotkey: str = "Ctrl+Alt+Shift+S"
    theme: Literal["system", "light", "dark"] = "system"
    language: Literal["system", "en", "ko", "zh"] = "system"
    # What undo keeps, for each workspace.
    undo_megabytes: Annotated[int, Meta(ge=1)] = 2048
    undo_days: Annotated[int, Meta(ge=1)] = 30
    # Of the web chat. 0: any that is free.
    web_port: Annotated[int, Meta(ge=0, le=65535)] = 0
    channels: dict[ChannelName, ChannelSettings] = {}
    # Off, a channel can allow only routine work.
    approve_in_chat: bool = True
    desktop_control: bool = False
    search: SearchSettings | None = None
    # The path of Chromium or Chrome; empty to look for it.
    browser: str = ""
    # More models, by label.
    models: dict[Annotated[str, Meta(pattern=r"^\S(.*\S)?\Z")], ModelSettings] = {}
    # Those whose own sign-in is used in place of a model.
    agents: list[Literal["claude", "codex"]] = []
    # Each a label. With no default named, it is `model`, or else the first of the others.
    default_model: str = ""
    fallback_model: str = ""
