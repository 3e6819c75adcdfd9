"""DingTalk as a `ChannelAdapter`."""

import asyncio
import io
import zipfile
from pathlib import PurePosixPath
from typing import TypeVar
from urllib.parse import quote_plus

from msgspec import Struct, field
from msgspec.structs import replace

from yologate.frontends.channels.adapter import (
    Account,
    Card,
    ChannelError,
    ChannelLimits,
    ChatMessage,
    Click,
    Inbox,
    TemporaryError,
)
from yologate.frontends.channels.dingtalk import outbound
from yologate.frontends.channels.dingtalk.api import RATE_SECONDS, DingTalkApi
from yologate.frontends.channels.dingtalk.inbound import GROUP, PERSON, DingTalkMessage, read_click, read_message
from yologate.frontends.channels.transport import errors
from yologate.frontends.channels.transport.base_adapter import BaseAdapter
from yologate.frontends.channels.transport.http import ChannelHttp
from yologate.frontends.channels.transport.payloads import as_json, parse
from yologate.text.formatting import one_line
from yologate.text.translation import tr

T = TypeVar("T")

MESSAGES_TOPIC = "/v1.0/im/bot/messages/get"
CLICKS_TOPIC = "/v1.0/card/instances/callback"
_MAX_REMEMBERED = 1000
# Received files lie in Alibaba's storage.
_DOMAINS = ("dingtalk.com", "dingtalk.io", "aliyuncs.com", "alicdn.com")
_WEBHOOK_MARGIN_SECONDS = 60


class _Headers(Struct, rename="camel"):
    topic: str = ""
    message_id: str = ""


class _Frame(Struct):
    type: str = ""
    headers: _Headers = field(default_factory=_Headers)
    data: str = ""


class _Endpoint(Struct):
    endpoint: str
    ticket: str


class _Sent(Struct, rename="camel"):
    invalid_staff_id_list: list[str] = []
    filtered_staff_id_list: list[str] = []
    flow_controlled_staff_id_list: list[str] = []


class _Delivery(Struct, rename="camel"):
    success: bool = False
    error_msg: str = ""
    carrier_id: str = ""


class _Deliveries(Struct, rename="camel"):
    deliver_results: list[_Delivery] = []


class _Delivered(Struct):
    result: _Deliveries = field(default_factory=_Deliveries)


class _Stored(Struct, rename="camel"):
    download_url: str


class _Session(Struct):
    title: str
    webhook: str
    ends_at: float


def _remember(known: dict[str, T], key: str, value: T) -> None:
    known.pop(key, None)
    known[key] = value
    if len(known) > _MAX_REMEMBERED:
        del known[next(iter(known))]


def _zipped(name: str, data: bytes) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, data)
    return packed.getvalue()


class DingTalkAdapter(BaseAdapter):
    def __init__(self, account: Account) -> None:
        super().__init__(account, ChannelHttp(tr("DingTalk"), account.base_url or "https://api.dingtalk.com", _DOMAINS))
        self._api = DingTalkApi(self._http, self.account, self._secret)
        self._template = account.card_template.strip()
        # A message holds 15,000 bytes and a card's parameter 1,024.
        self.limits = ChannelLimits(
            text=2400, card=250 if self._template else 0, boxes=0, upload_bytes=20_000_000, download_bytes=100_000_000
        )
        # By chat. Answers through a session's webhook spare the organisation's monthly quota of calls.
        self._sessions: dict[str, _Session] = {}
        # A card's id, by the id that a reply to it names.
        self._carriers: dict[str, str] = {}

    async def _discover(self) -> _Endpoint:
        topics = [{"type": "CALLBACK", "topic": topic} for topic in (MESSAGES_TOPIC, CLICKS_TOPIC)]
        body = {"clientId": self.account, "clientSecret": self._secret, "subscriptions": topics, "ua": "yologate"}
        return await self._api.sign_in("/v1.0/gateway/connections/open", _Endpoint, body)

    async def check(self) -> str:
        """DingTalk does not tell a robot its name."""
        await self._discover()
        return self.account

    async def _connection(self, inbox: Inbox) -> None:
        found = await self._discover()
        async with self._http.socket(f"{found.endpoint}?ticket={quote_plus(found.ticket)}") as socket:
            self._connected(inbox)
            while True:
                if not (frame := parse(await self._http.frame(socket), _Frame)):
                    continue
                is_system = frame.type == "SYSTEM"
                with self._acknowledging():
                    stored = is_system or await self._hand_over(inbox, self._event(frame)) is not None
                    response: object = {} if frame.headers.topic == CLICKS_TOPIC else None
                    ack = {
                        "code": 200 if stored else 500,
                        "message": "OK" if stored else "internal error",
                        "headers": {"messageId": frame.headers.message_id, "contentType": "application/json"},
                        "data": frame.data if is_system else as_json({"response": response}),
                    }
                    await socket.send_str(as_json(ack))
                if is_system and frame.headers.topic == "disconnect":
                    return

    def _event(self, frame: _Frame) -> ChatMessage | Click | None:
        if frame.headers.topic == CLICKS_TOPIC:
            return read_click(frame.headers.message_id, frame.data)
        if frame.headers.topic != MESSAGES_TOPIC or not (post := parse(frame.data, DingTalkMessage)):
            return None
        title = post.sender_nick if post.direct else post.conversation_title
        session = _Session(title, post.session_webhook, post.session_webhook_expired_time / 1000)
        _remember(self._sessions, post.place, session)
        message = read_message(post)
        return replace(message, replies_to=self._carriers.get(message.replies_to, message.replies_to))

    def _split(self, chat: str) -> tuple[str, str]:
        kind, _, id = chat.partition(":")
        if kind not in (PERSON, GROUP):
            raise ChannelError(
                tr("DingTalk lets the robot send an outsider only text, and only soon after they wrote.")
            )
        return kind, id

    async def _send(self, chat: str, template: str, values: dict[str, str]) -> None:
        kind, id = self._split(chat)
        body = {"robotCode": self.account, "msgKey": template, "msgParam": as_json(values)}
        path, to = (
            ("/robot/oToMessages/batchSend", {"userIds": [id]})
            if kind == PERSON
            else ("/robot/groupMessages/send", {"openConversationId": id})
        )
        sent = await self._api.call("POST", path, _Sent, {**body, **to})
        if sent.flow_controlled_staff_id_list:
            raise errors.too_fast(self._service, RATE_SECONDS)
        if sent.invalid_staff_id_list or sent.filtered_staff_id_list:
            raise errors.refused(self._service, tr("the robot cannot reach this person"))

    async def send_text(self, chat: str, text: str, key: str) -> float:
        await self._pace(chat, 1)
        text = outbound.plain(text)
        session = self._sessions.get(chat)
        if session and session.ends_at > self.now() + _WEBHOOK_MARGIN_SECONDS:
            try:
                await self._api.post_to_session(session.webhook, text)
                return self.now()
            except ChannelError as error:
                session.ends_at = 0
                # Unless it was plainly refused, the text may have arrived.
                if isinstance(error, TemporaryError) and not error.after:
                    raise
        await self._send(chat, "sampleText", {"content": text})
        return self.now()

    def _card_data(self, card: Card, outcome: str | None = None) -> dict[str, object]:
        values = outbound.parameters(card, card.buttons if outcome is None else (), one_line(outcome or "", 250))
        if values is None:
            raise errors.too_long(self._service)
        return {"outTrackId": card.key, "cardData": {"cardParamMap": values}}

    async def send_card(self, chat: str, card: Card, key: str) -> tuple[str, float]:
        kind, id = self._split(chat)
        space, model, delivery = (
            ("IM_ROBOT", "imRobot", {"spaceType": "IM_ROBOT"})
            if kind == PERSON
            else ("IM_GROUP", "imGroup", {"robotCode": self.account})
        )
        body = {
            **self._card_data(card),
            "cardTemplateId": self._template,
            "callbackType": "STREAM",
            "userIdType": 1,
            "openSpaceId": f"dtv1.card//{space}.{id}",
            f"{model}OpenSpaceModel": {"supportForward": False},
            f"{model}OpenDeliverModel": delivery,
        }
        await self._pace(chat, 1)
        results = (await self._api.call("POST", "/card/instances/createAndDeliver", _Delivered, body)).result
        result = next(iter(results.deliver_results), _Delivery())
        if not result.success:
            raise errors.refused(self._service, self._http.cause(result.error_msg, self._template))
        if result.carrier_id:
            _remember(self._carriers, result.carrier_id, card.key)
        return card.key, self.now()

    async def close_card(self, chat: str, message: str, card: Card, outcome: str) -> None:
        await self._after_ack()
        body = {**self._card_data(card, outcome), "cardUpdateOptions": {"updateCardDataByKey": True}}
        await self._api.call("PUT", "/card/instances", object, body)

    async def _send_upload(self, chat: str, name: str, data: bytes, key: str, picture: bool) -> None:
        self._split(chat)
        await self._pace(chat, 1)
        if picture:
            return await self._send(chat, "sampleImageMsg", {"photoURL": await self._api.upload("image", name, data)})
        try:
            media = await self._api.upload("file", name, data)
        except ChannelError as error:
            if type(error) is not ChannelError:
                raise
            # DingTalk promises to take only Office files, PDFs and archives.
            name, data = f"{name}.zip", await asyncio.to_thread(_zipped, name, data)
            media = await self._api.upload("file", name, data)
        values = {"mediaId": media, "fileName": name, "fileType": PurePosixPath(name).suffix[1:].lower() or "file"}
        return await self._send(chat, "sampleFile", values)

    async def _download(self, reference: str) -> bytes:
        body = {"robotCode": self.account, "downloadCode": reference}
        stored = await self._api.call("POST", "/robot/messageFiles/download", _Stored, body)
        return await self._http.fetch(stored.download_url, self.limits.download_bytes)

    async def chat_title(self, chat: str) -> str:
        """Known only from the chat's latest message."""
        return self._sessions[chat].title if chat in self._sessions else ""
