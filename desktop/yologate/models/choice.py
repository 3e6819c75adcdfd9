"""Which model is to be used."""

import os

from yologate.host.language import tr
from yologate.models.address import OWN_URLS, parse_address
from yologate.protocol.model import ModelError
from yologate.protocol.settings import ModelSettings, Settings


def variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def configured_model(settings: Settings) -> ModelSettings | None:
    """The model named by the environment, else the one in the settings."""
    url, name = variable("YOLOGATE_BASE_URL"), variable("YOLOGATE_MODEL")
    if not url and not name:
        return settings.model
    if not url or not name:
        given, missing = ("YOLOGATE_BASE_URL", "YOLOGATE_MODEL") if url else ("YOLOGATE_MODEL", "YOLOGATE_BASE_URL")
        raise ModelError(
            tr("{given} is set, but {missing} is not. Set both, or neither.", given=given, missing=missing)
        )
    return ModelSettings("anthropic" if OWN_URLS["anthropic"] in parse_address(url).bases else "openai", name, url)
