"""Feishu's HTTP calls: the token, and what each error code means for us."""

import contextlib
from collections.abc import Mapping
from typing import TypeVar

from msgspec import Struct

from yologate.frontends.channels.adapter import ChannelError
from yologate.frontends.channels.transport import errors
from yologate.frontends.channels.transport.access_token import AccessToken
from yologate.frontends.channels.transport.http import ChannelHttp, ChannelResponse, Upload
from yologate.frontends.channels.transport.payloads import parse

T = TypeVar("T")

_STALE_TOKEN = (99991661, 99991663, 99991664, 99991665, 99991668)
_TOO_FAST = (230020, 99991400)
_TOO_LONG = (230025, 234006)
# No bot, or a permission is missing.
_NOT_SET_UP = (230006, 234007, 99991672)
# Busy, an internal error, or the first attempt with this key is still under way.
_TEMPORARY = (1, 1000040343, 230049)


class _Status(Struct):
    code: int
    msg: str = ""


class _Issued(Struct):
    tenant_access_token: str
    expire: int


class FeishuApi:
    def __init__(self, http: ChannelHttp, app_id: str, secret: str) -> None:
        self._http = http
        self._credentials = {"app_id": app_id, "app_secret": secret}
        self._token = AccessToken(self._issue)

    async def _issue(self) -> tuple[str, int]:
        issued = await self.sign_in("/open-apis/auth/v3/tenant_access_token/internal", _Issued, self._credentials)
        self._http.hide("token", issued.tenant_access_token)
        return issued.tenant_access_token, issued.expire

    def _failure(self, response: ChannelResponse, signing_in: bool = False) -> ChannelError:
        service = self._http.service
        status = parse(response.body, _Status) or _Status(0)
        cause = self._http.cause(status.msg, status.code)
        if response.status == 429 or status.code in _TOO_FAST:
            after = 0
            with contextlib.suppress(ValueError):
                after = int(response.headers.get("x-ogw-ratelimit-reset", ""))
            return errors.too_fast(service, after)
        if not status.code:
            return self._http.garbled(response.status)
        if response.status >= 500 or status.code in _TEMPORARY:
            return errors.unavailable(service, cause)
        if signing_in:
            return errors.bad_credentials(service, cause)
        if status.code in _STALE_TOKEN:
            return errors.stale_token(service, cause)
        if status.code in _TOO_LONG:
            return errors.too_long(service)
        return (errors.not_set_up if status.code in _NOT_SET_UP else errors.refused)(service, cause)

    def _result(self, response: ChannelResponse, shape: type[T], signing_in: bool = False) -> T:
        status, result = parse(response.body, _Status), parse(response.body, shape)
        if response.status != 200 or not status or status.code or result is None:
            raise self._failure(response, signing_in)
        return result

    async def sign_in(self, path: str, shape: type[T], credentials: Mapping[str, object]) -> T:
        """For the calls that take the secret itself."""
        return self._result(await self._http.request("POST", path, credentials), shape, signing_in=True)

    async def call(
        self,
        method: str,
        path: str,
        shape: type[T],
        body: Mapping[str, object] | None = None,
        upload: Upload | None = None,
    ) -> T:
        async def attempt(token: str) -> T:
            response = await self._http.request(
                method, f"/open-apis{path}", body, headers=_bearer(token), upload=upload
            )
            return self._result(response, shape)

        return await self._token.use(attempt)

    async def fetch(self, path: str, limit: int) -> bytes:
        async def attempt(token: str) -> bytes:
            response = await self._http.request("GET", f"/open-apis{path}", headers=_bearer(token), file_limit=limit)
            if response.status != 200:
                raise self._failure(response)
            return response.body

        return await self._token.use(attempt)


def _bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"}
