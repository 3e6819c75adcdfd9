"""The settings file, which the user may also edit."""

import functools
import os
import tomllib
from collections.abc import MutableMapping
from pathlib import Path
from typing import Any

import msgspec

from yologate.platform.atomic_write import explaining_write_errors, replace_file
from yologate.platform.folders import config_file, config_folder, make_private
from yologate.protocol.errors import YologateError
from yologate.protocol.feature import agent_titles, installed
from yologate.protocol.settings import Settings
from yologate.text.translation import tr


def settings_file() -> Path:
    return config_file("settings.toml")


def _read() -> str:
    try:
        return settings_file().read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return ""


def _converted(table: dict[str, Any]) -> Settings:
    kinds = [feature.settings for feature in installed() if feature.settings]
    theirs = {key: table[key] for kind in kinds for key in kind.__struct_fields__ if key in table}
    if "features" in table:
        raise ValueError("Object contains unknown field `features`")
    settings = msgspec.convert({key: table[key] for key in table if key not in theirs}, Settings)
    for kind in kinds:
        settings = settings.including(msgspec.convert(theirs, kind))
    for agent in set(settings.agents) - agent_titles().keys():
        raise ValueError(f"Invalid enum value {agent!r} - at `$.agents`")
    return settings


@functools.lru_cache(1)
def _parsed(text: str) -> Settings:
    """Cached, since every step of a turn reads the file."""
    return _converted(tomllib.loads(text))


def load_settings() -> Settings:
    try:
        return _parsed(_read())
    except (OSError, ValueError, RecursionError, msgspec.ValidationError) as error:
        raise YologateError(tr("{path} cannot be used: {cause}", path=settings_file(), cause=error)) from error


def _update(table: MutableMapping[str, Any], values: dict[str, Any]) -> None:
    for name in table.keys() - values.keys():
        del table[name]
    for name, value in values.items():
        if isinstance(value, dict) and name in table:
            _update(table[name], value)
        elif table.get(name) != value:
            table[name] = value


def save_settings(settings: Settings) -> None:
    """Keeps the user's comments and layout. A file with a mistake in it is reported, not replaced."""
    import tomlkit

    load_settings()
    document = tomlkit.parse(_read())
    values = msgspec.to_builtins(settings)
    values |= values.pop("features", {})
    _update(document, values)
    with explaining_write_errors(settings_file()):
        make_private(config_folder())
        replace_file(settings_file().resolve(), tomlkit.dumps(document).replace("\n", os.linesep).encode())
