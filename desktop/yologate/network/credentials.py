"""The credentials in a command's requests: the registry log-ins that we add, and the stand-ins that must not go out."""

import asyncio
import base64
import contextlib
import dataclasses
import os

from yologate.config.credential_variables import STAND_IN, variables_effect
from yologate.network.destination import Destination
from yologate.network.effects import disclosure_effect
from yologate.network.job import RegistryLogin
from yologate.network.permissions import NetworkPermissions
from yologate.network.request import GatewayRequest
from yologate.protocol.effects import Effect
from yologate.text.translation import tr

MAX_NOTED = 20


def _decoded(header: str) -> bytes:
    """With the account of a Basic one in the clear."""
    with contextlib.suppress(ValueError):
        if header[:6].lower() == "basic ":
            return b"Basic " + base64.b64decode(header[6:], validate=True)
    return header.encode("latin-1")


def _text(request: GatewayRequest) -> bytes:
    return b"\n".join([str(request.url).encode(), *map(_decoded, request.headers.values()), request.content])


class Credentials:
    """Serves one command."""

    def __init__(self, permissions: NetworkPermissions) -> None:
        self._permissions, self._job = permissions, permissions.job
        self._logins: asyncio.Future[list[RegistryLogin]] | None = None

    async def logins_at(self, destination: Destination) -> list[RegistryLogin]:
        self._logins = self._logins or asyncio.ensure_future(asyncio.to_thread(lambda: list(self._job.logins())))
        logins = (it for it in await asyncio.shield(self._logins) if it.url.destination.port == destination.port)
        return [it for it in logins if destination.is_host(it.url.destination.host)]

    def _variables_in(self, data: bytes) -> list[str]:
        return [name for name in self._job.withheld if os.fsencode(STAND_IN + name) in data]

    def _restored(self, data: bytes) -> bytes:
        for name in sorted(self._variables_in(data), key=len, reverse=True):
            data = data.replace(os.fsencode(STAND_IN + name), os.fsencode(self._job.withheld[name]))
        return self._permissions.watch.restored(data)

    def _restored_header(self, header: str) -> str:
        if (real := self._restored(data := _decoded(header))) == data:
            return header
        is_encoded = data != header.encode("latin-1")
        return (b"Basic " + base64.b64encode(real[6:]) if is_encoded else real).decode("latin-1")

    async def _login_for(self, request: GatewayRequest) -> RegistryLogin | None:
        """The one with the longest path that leads to it. A command's own real credential is left alone."""
        given, url = _decoded(request.headers.get("authorization", "")), request.url
        if request.other_host or (
            given and STAND_IN.encode() not in given and not self._permissions.watch.has_decoy(given)
        ):
            return None
        logins = [it for it in await self.logins_at(url.destination) if it.url.scheme == url.scheme]
        login = max(logins, key=lambda it: len(it.url.path) * url.path.startswith(it.url.path), default=None)
        if login and login.question:
            await self._permissions.require(login.question)
        return login

    async def completed(self, request: GatewayRequest) -> tuple[GatewayRequest, Effect | None]:
        """The request with real values, and why it may not be sent although they are in it now, if it may not."""
        permissions, login = self._permissions, await self._login_for(request)
        headers = {name: it for name, it in request.headers.items() if not (login and name == "authorization")}
        text, objection = _text(dataclasses.replace(request, headers=headers)), None
        added: dict[str, str] = {}
        if has_decoy := permissions.watch.has_decoy(text):
            permissions.with_decoys += [text.decode("latin-1")][: MAX_NOTED - len(permissions.with_decoys)]
            objection = Effect("secret", str(request.url.destination), tr("It holds a stand-in for a secret."))
        if names := self._variables_in(text):
            effect = variables_effect(names, self._job.withheld, str(request.url.destination))
            objection = objection if await permissions.permit(effect) else effect
        if names or has_decoy:
            added = {name: real for name, it in headers.items() if (real := self._restored_header(it)) != it}
            url = dataclasses.replace(request.url, path=self._restored(request.url.path.encode()).decode("latin-1"))
            body = self._restored(request.body) if request.whole else request.body
            request = dataclasses.replace(request, url=url, body=body)
        added |= {"authorization": login.authorization} if login else {}
        return dataclasses.replace(request, added=added), objection

    async def before_fetch(self, request: GatewayRequest) -> None:
        """A standing permission lets programs have a secret, and not send it."""
        if secret := self._job.secret_in(_text(request).decode("latin-1")):
            await self._permissions.require(disclosure_effect(request.url.destination, secret))
