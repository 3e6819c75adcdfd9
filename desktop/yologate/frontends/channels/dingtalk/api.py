"""DingTalk's HTTP calls, in its two generations, and what each error code means for us."""

from collections.abc import Mapping
from typing import TypeVar
from urllib.parse import quote

from msgspec import Struct

from yologate.frontends.channels.adapter import ChannelError
from yologate.frontends.channels.transport import errors
from yologate.frontends.channels.transport.access_token import AccessToken
from yologate.frontends.channels.transport.http import ChannelHttp, ChannelResponse, Upload
from yologate.frontends.channels.transport.payloads import parse

T = TypeVar("T")

# DingTalk names no time to wait.
RATE_SECONDS = 5
# Each is looked for within the code, in lower case. The older calls answer with numbers, which must match whole.
_STALE_TOKEN = ("invalidauthentication", "40001", "40014", "42001")
_TOO_FAST = ("qpslimit", "too.fast", "toofast", "throttling", "90002", "90018", "410100")
_TOO_LONG = ("toolong", "40006")
# "notExsit" is DingTalk's own spelling.
_NOT_SET_UP = ("permissiondenied", "ipnotinwhitelist", "robotcode.notexsit", "robotcode.auth", "60011")
_BUSY = ("-1",)


class _Status(Struct):
    code: str | int = ""
    message: str = ""
    errcode: int = 0
    errmsg: str = ""


class _Issued(Struct, rename="camel"):
    access_token: str
    expire_in: int


class _Stored(Struct):
    media_id: str


class _Posted(Struct):
    errcode: int


class DingTalkApi:
    def __init__(self, http: ChannelHttp, app_id: str, secret: str) -> None:
        self._http = http
        self._credentials = {"appKey": app_id, "appSecret": secret}
        self._token = AccessToken(self._issue)

    async def _issue(self) -> tuple[str, int]:
        issued = await self.sign_in("/v1.0/oauth2/accessToken", _Issued, self._credentials)
        self._http.hide("token", issued.access_token)
        return issued.access_token, issued.expire_in

    def _failure(self, response: ChannelResponse, status: _Status, signing_in: bool) -> ChannelError:
        service, code = self._http.service, str(status.errcode or status.code)
        cause = self._http.cause(status.errmsg or status.message, code)

        def is_among(codes: tuple[str, ...]) -> bool:
            return code in codes if status.errcode else any(part in code.lower() for part in codes)

        if response.status == 429 or is_among(_TOO_FAST):
            return errors.too_fast(service, RATE_SECONDS)
        if not code:
            return self._http.garbled(response.status)
        if response.status >= 500 or code in _BUSY:
            return errors.unavailable(service, cause)
        if signing_in:
            # The month's quota runs out here too, and comes back by itself.
            is_quota = is_among(("countlimit",))
            return errors.unavailable(service, cause, 600) if is_quota else errors.bad_credentials(service, cause)
        if response.status == 401 or is_among(_STALE_TOKEN):
            return errors.stale_token(service, cause)
        if is_among(_TOO_LONG):
            return errors.too_long(service)
        return (errors.not_set_up if is_among(_NOT_SET_UP) else errors.refused)(service, cause)

    def _result(self, response: ChannelResponse, shape: type[T], signing_in: bool = False) -> T:
        status, result = parse(response.body, _Status) or _Status(), parse(response.body, shape)
        if response.status != 200 or status.errcode or status.code not in ("", "0", 0) or result is None:
            raise self._failure(response, status, signing_in)
        return result

    async def sign_in(self, path: str, shape: type[T], credentials: Mapping[str, object]) -> T:
        """For the calls that take the secret itself."""
        response = await self._http.request("POST", path, credentials, headers={"Accept": "application/json"})
        return self._result(response, shape, signing_in=True)

    async def call(self, method: str, path: str, shape: type[T], body: Mapping[str, object]) -> T:
        async def attempt(token: str) -> T:
            headers = {"x-acs-dingtalk-access-token": token}
            return self._result(await self._http.request(method, f"/v1.0{path}", body, headers=headers), shape)

        return await self._token.use(attempt)

    async def upload(self, kind: str, name: str, data: bytes) -> str:
        # Only the older generation takes uploads, on a host of its own.
        host = self._http.base.replace("://api.", "://oapi.", 1)

        async def attempt(token: str) -> str:
            address = f"{host}/media/upload?access_token={quote(token, safe='')}&type={kind}"
            response = await self._http.request("POST", address, {"type": kind}, upload=Upload("media", name, data))
            return self._result(response, _Stored).media_id

        return await self._token.use(attempt)

    async def post_to_session(self, webhook: str, text: str) -> None:
        response = await self._http.request("POST", webhook, {"msgtype": "text", "text": {"content": text}})
        self._result(response, _Posted)
