"""A channel's credentials, and the adapter that uses them. The secret is in the keyring or the environment."""

import asyncio
import contextlib
import os
from collections.abc import Iterator

from yologate.config import api_keys
from yologate.frontends.channels.adapter import Account, ChannelAdapter
from yologate.frontends.channels.registry import CHANNELS
from yologate.frontends.channels.settings import ChannelName, ChannelSettings
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr


def variable(name: ChannelName) -> str:
    """The environment variable that can stand in for the keyring."""
    return f"YOLOGATE_{name.upper()}_SECRET"


def _endpoint(settings: ChannelSettings) -> str:
    """A secret is never sent to another address than the one that it was stored for."""
    return f"{settings.base_url} {settings.app_id}"


def _given(name: ChannelName) -> str:
    return os.environ.get(variable(name), "").strip()


@contextlib.contextmanager
def _keyring(name: ChannelName) -> Iterator[None]:
    try:
        yield
    except YologateError as error:
        text = tr(
            "The keyring is missing or locked, and Yologate never writes a secret to a file. "
            "Unlock or start a keyring, or start Yologate with the secret in {variable}.",
            variable=variable(name),
        )
        raise YologateError(text) from error


async def _account(name: ChannelName, settings: ChannelSettings, secret: str) -> Account:
    names = CHANNELS[name].guide()
    if names.app_id_name and not settings.app_id:
        raise YologateError(tr("The {field} is missing.", field=names.app_id_name))
    with _keyring(name):
        secret = secret or _given(name) or await asyncio.to_thread(api_keys.load_key, name, _endpoint(settings))
    if not secret:
        raise YologateError(
            tr("No {field} is stored. Enter it, or set {variable}.", field=names.secret_name, variable=variable(name))
        )
    return Account(secret, settings.app_id, settings.base_url, settings.card_template)


async def store_secret(name: ChannelName, settings: ChannelSettings, secret: str) -> None:
    if not _given(name):
        with _keyring(name):
            await asyncio.to_thread(api_keys.store_key, name, _endpoint(settings), secret)
    elif secret != _given(name):
        raise YologateError(tr("{variable} is set, and would be used in place of this.", variable=variable(name)))


async def forget_secret(name: ChannelName, settings: ChannelSettings) -> None:
    with _keyring(name):
        await asyncio.to_thread(api_keys.forget_key, name, _endpoint(settings))


def shares_secret(one: ChannelSettings, other: ChannelSettings) -> bool:
    return _endpoint(one) == _endpoint(other)


async def open_adapter(name: ChannelName, settings: ChannelSettings, secret: str = "") -> ChannelAdapter:
    """A secret that is given takes the place of the stored one."""
    return await asyncio.to_thread(CHANNELS[name].adapter, await _account(name, settings, secret))
