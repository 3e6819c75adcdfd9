"""The web chat's key in the settings file."""

from typing import Annotated

from msgspec import Meta

from yologate.protocol.settings import FeatureSettings


class WebChatSettings(FeatureSettings, frozen=True):
    # 0: any that is free.
    web_port: Annotated[int, Meta(ge=0, le=65535)] = 0
