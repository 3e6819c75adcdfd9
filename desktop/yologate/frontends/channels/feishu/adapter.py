"""Feishu or Lark as a `ChannelAdapter`."""

import asyncio
import base64
import contextlib
import hashlib
import re
import time
from typing import Generic, TypeVar
from urllib.parse import quote

import aiohttp
from msgspec import Struct, field
from msgspec.structs import replace

from yologate.frontends.channels.adapter import Account, Card, ChannelError, ChannelLimits, ChatMessage, Click, Inbox
from yologate.frontends.channels.feishu import cards, frames
from yologate.frontends.channels.feishu.api import FeishuApi
from yologate.frontends.channels.feishu.inbound import Cited, read_cited, read_event
from yologate.frontends.channels.transport import errors
from yologate.frontends.channels.transport.base_adapter import BaseAdapter
from yologate.frontends.channels.transport.http import ChannelHttp, UpgradeRefusedError, Upload
from yologate.frontends.channels.transport.payloads import Moment, as_json, encode, parse, read_tick
from yologate.text.translation import tr

T = TypeVar("T")

# How much longer than two pings the socket may carry no frame. A gateway can go on answering the heartbeat alone.
PONG_GRACE_SECONDS = 15.0
_DOMAINS = ("feishu.cn", "larksuite.com", "larkoffice.com")
_TOO_MANY_CONNECTIONS = "1000040350"


class _Data(Struct, Generic[T]):
    data: T


class _Config(Struct):
    PingInterval: int = 0


class _Endpoint(Struct):
    URL: str
    ClientConfig: _Config = field(default_factory=_Config)


class _Bot(Struct):
    open_id: str = ""
    app_name: str = ""


class _Identity(Struct):
    bot: _Bot = field(default_factory=_Bot)


class _Sent(Struct):
    message_id: str
    create_time: Moment = 0


class _Chat(Struct):
    name: str = ""


def _segment(id: str) -> str:
    return quote(id, safe="")


class FeishuAdapter(BaseAdapter):
    # A card holds 30 KB, and a character can take 7 bytes as JSON inside JSON.
    limits = ChannelLimits(text=4000, card=2500, boxes=20, upload_bytes=30_000_000, download_bytes=100_000_000)

    def __init__(self, account: Account) -> None:
        service = "Lark" if "larksuite" in account.base_url else tr("Feishu")
        super().__init__(account, ChannelHttp(service, account.base_url or "https://open.feishu.cn", _DOMAINS))
        self._api = FeishuApi(self._http, self.account, self._secret)
        self._bot = _Bot()
        self._ping_seconds = 120
        # Each open card that has boxes, and those that are unticked, by its key.
        self._boxed: dict[str, tuple[Card, frozenset[int]]] = {}

    async def _discover(self) -> _Endpoint:
        self._bot = (await self._api.call("GET", "/bot/v3/info", _Identity)).bot
        if not self._bot.open_id:
            raise errors.not_set_up(self._service, tr("the app has no bot"))
        credentials = {"AppID": self.account, "AppSecret": self._secret}
        return (await self._api.sign_in("/callback/ws/endpoint", _Data[_Endpoint], credentials)).data

    async def check(self) -> str:
        await self._discover()
        return self._bot.app_name

    def _configure(self, config: _Config | None) -> None:
        if config and config.PingInterval > 0:
            self._ping_seconds = min(config.PingInterval, 600)

    async def _connection(self, inbox: Inbox) -> None:
        endpoint = await self._discover()
        self._configure(endpoint.ClientConfig)
        service = re.search(r"[?&]service_id=([0-9]{1,10})", endpoint.URL)
        try:
            async with self._http.socket(endpoint.URL) as socket:
                self._connected(inbox)
                pinging = asyncio.create_task(self._ping(socket, int(service[1]) if service else 0))
                try:
                    await self._serve(socket, inbox)
                finally:
                    pinging.cancel()
        except UpgradeRefusedError as refusal:
            status = refusal.headers.get("handshake-status")
            cause = self._http.cause(refusal.headers.get("handshake-msg", ""), status)
            if status == "403":
                raise errors.bad_credentials(self._service, cause) from None
            # Connections that died unseen count until Feishu gives them up.
            after = 120 if refusal.headers.get("handshake-autherrcode") == _TOO_MANY_CONNECTIONS else 0
            raise errors.unavailable(self._service, cause, after) if status else refusal from None

    async def _ping(self, socket: aiohttp.ClientWebSocketResponse, service: int) -> None:
        # The reader meets the same failure, and reports it.
        with contextlib.suppress(aiohttp.ClientError, OSError):
            while True:
                await socket.send_bytes(frames.ping(service))
                await asyncio.sleep(self._ping_seconds)

    async def _serve(self, socket: aiohttp.ClientWebSocketResponse, inbox: Inbox) -> None:
        parts = frames.FrameJoiner()
        while True:
            async with asyncio.timeout(2 * self._ping_seconds + PONG_GRACE_SECONDS):
                frame = frames.read_frame(await self._http.frame(socket))
            if frame and frame.method == frames.CONTROL:
                self._configure(parse(frame.payload, _Config))
            elif frame and frame.method == frames.DATA and (payload := parts.join(frame)) is not None:
                began = time.monotonic()
                with self._acknowledging():
                    answer = encode(await self._answer(inbox, payload))
                    await socket.send_bytes(frame.answer(answer, round(1000 * (time.monotonic() - began))))

    async def _answer(self, inbox: Inbox, payload: bytes) -> dict[str, object]:
        event = read_event(payload, self._bot.open_id)
        if not isinstance(event, Click):
            return {"code": 500 if await self._hand_over(inbox, event) is None else 200}
        if (response := await self._press(inbox, event)) is None:
            return {"code": 500}
        return {"code": 200, "data": base64.b64encode(encode(response)).decode()}

    async def _press(self, inbox: Inbox, click: Click) -> dict[str, object] | None:
        card, unticked = self._boxed.get(click.key, (None, frozenset[int]()))
        if tick := read_tick(click.button):
            unticked = unticked - {tick[0]} if tick[1] else unticked | {tick[0]}
        click = replace(click, ticked=frozenset(range(len(card.boxes) if card else 0)) - unticked)
        if not tick:
            if (notice := await self._hand_over(inbox, click)) is None:
                return None
        elif card and inbox.may_tick(replace(click, button="")):
            self._boxed[card.key] = card, unticked
            return {"card": {"type": "raw", "data": cards.open_card(card, unticked)}}
        else:
            notice = errors.ticks_not_yours()
        return {"toast": {"type": "info", "content": notice}} if notice else {}

    async def _send(self, chat: str, kind: str, content: object, key: str) -> tuple[str, float]:
        await self._pace(chat, 0.5)
        # At most 50 characters, and one for each content: a card that is refused may be followed by its text.
        uuid = hashlib.sha256(encode([chat, kind, key])).hexdigest()[:32]
        body = {"receive_id": chat, "msg_type": kind, "content": as_json(content), "uuid": uuid}
        sent = (await self._api.call("POST", "/im/v1/messages?receive_id_type=chat_id", _Data[_Sent], body)).data
        return sent.message_id, sent.create_time / 1000 or self.now()

    async def send_text(self, chat: str, text: str, key: str) -> float:
        return (await self._send(chat, *cards.text_message(text), key))[1]

    async def send_card(self, chat: str, card: Card, key: str) -> tuple[str, float]:
        if card.boxes:
            self._boxed.setdefault(card.key, (card, frozenset()))
        return await self._send(chat, "interactive", cards.open_card(card), f"{key} {card.key}")

    def restore_ticks(self, card: Card, ticked: frozenset[int]) -> None:
        self._boxed[card.key] = card, frozenset(range(len(card.boxes))) - ticked

    async def close_card(self, chat: str, message: str, card: Card, outcome: str) -> None:
        self._boxed.pop(card.key, None)
        await self._after_ack()
        body = {"content": as_json(cards.closed_card(card, outcome))}
        await self._api.call("PATCH", f"/im/v1/messages/{_segment(message)}", object, body)

    async def _send_upload(self, chat: str, name: str, data: bytes, key: str, picture: bool) -> None:
        kind = "image" if picture else "file"
        fields = {"image_type": "message"} if picture else {"file_type": "stream", "file_name": name}
        stored = await self._api.call(
            "POST", f"/im/v1/{kind}s", _Data[dict[str, str]], fields, Upload(kind, name, data)
        )
        await self._send(chat, kind, stored.data, key)

    async def _download(self, reference: str) -> bytes:
        message, key, *_, kind = map(_segment, reference.split(" "))
        return await self._api.fetch(
            f"/im/v1/messages/{message}/resources/{key}?type={kind}", self.limits.download_bytes
        )

    async def completed(self, message: ChatMessage) -> ChatMessage:
        if not message.cites:
            return message
        # Without this option, a card comes as a request to update one's app.
        path = f"/im/v1/messages/{_segment(message.cites)}?card_msg_content_type=user_card_content"
        try:
            cited = await self._api.call("GET", path, _Data[Cited])
        except ChannelError as error:
            return replace(message, quoted=tr("The quoted message could not be read. {cause}", cause=error))
        text, files = read_cited(message.cites, cited.data, self._bot.open_id)
        return replace(message, quoted=text, attachments=message.attachments + files)

    async def chat_title(self, chat: str) -> str:
        with contextlib.suppress(ChannelError):
            return (await self._api.call("GET", f"/im/v1/chats/{_segment(chat)}", _Data[_Chat])).data.name
        return ""
