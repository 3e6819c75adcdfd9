"""Telegram as a `ChannelAdapter`."""

import contextlib
import re
from collections.abc import Mapping
from typing import TypeVar
from urllib.parse import quote

from msgspec import Raw, Struct, field
from msgspec.structs import replace

from yologate.frontends.channels.adapter import (
    Account,
    Card,
    ChannelError,
    ChannelLimits,
    Click,
    CredentialsError,
    Inbox,
    TemporaryError,
)
from yologate.frontends.channels.telegram import outbound
from yologate.frontends.channels.telegram.inbound import (
    CallbackQuery,
    InlineKeyboard,
    Named,
    TelegramMessage,
    Update,
    read_message,
)
from yologate.frontends.channels.transport import errors
from yologate.frontends.channels.transport.base_adapter import BaseAdapter
from yologate.frontends.channels.transport.http import ChannelHttp, Upload
from yologate.frontends.channels.transport.payloads import parse, read_tick
from yologate.text.formatting import paragraphs
from yologate.text.translation import tr

T = TypeVar("T")

POLL_SECONDS = 45
# How much longer than asked a poll may take before it counts as lost.
POLL_GRACE_SECONDS = 15.0
# Two programs that poll for one bot end each other's polls, so this one stands back.
RIVAL_SECONDS = 30.0


class _Parameters(Struct):
    retry_after: float = 0
    migrate_to_chat_id: int = 0


class _Answer(Struct):
    ok: bool
    result: Raw = Raw(b"null")
    error_code: int = 0
    description: str = ""
    parameters: _Parameters = field(default_factory=_Parameters)


class _Numbered(Struct):
    update_id: int


class _Webhook(Struct):
    url: str = ""


class _Stored(Struct):
    file_path: str


def _webhook_in_the_way() -> CredentialsError:
    return CredentialsError(tr("This bot sends its messages to a webhook. Remove the webhook, or make another bot."))


class TelegramAdapter(BaseAdapter):
    limits = ChannelLimits(text=4000, card=3800, boxes=20, upload_bytes=50_000_000, download_bytes=20 * 2**20)

    def __init__(self, account: Account) -> None:
        super().__init__(account, ChannelHttp("Telegram", account.base_url or "https://api.telegram.org", ()))
        number, _, secret = self._secret.partition(":")
        self.account = number if secret else ""
        self._http.hide("half", secret)
        self._offset: int | None = None
        # By card. The keyboard that comes with a click may be one edit behind its owner's taps.
        self._ticks: dict[str, frozenset[int]] = {}
        # A group gets a new id when it becomes a supergroup.
        self._moved: dict[str, int] = {}

    async def _call(
        self, method: str, shape: type[T], body: Mapping[str, object], upload: Upload | None = None, seconds: float = 0
    ) -> T:
        if not re.fullmatch(r"\d+:[\w-]+", self._secret, re.ASCII):
            raise CredentialsError(tr("A bot token looks like 123456:ABC-def. Copy the whole of it from BotFather."))
        chat = str(body.get("chat_id", ""))
        sent = {**body, "chat_id": self._moved[chat]} if chat in self._moved else body
        response = await self._http.request(
            "POST", f"/bot{self._secret}/{method}", sent, upload=upload, seconds=seconds
        )
        answer = parse(response.body, _Answer)
        if answer and not answer.ok:
            if answer.parameters.migrate_to_chat_id and chat not in self._moved:
                self._moved[chat] = answer.parameters.migrate_to_chat_id
                return await self._call(method, shape, body, upload, seconds)
            raise self._failure(answer, answer.error_code or response.status)
        result = parse(bytes(answer.result), shape) if answer else None
        if result is None:
            raise self._http.garbled(response.status)
        return result

    def _failure(self, answer: _Answer, code: int) -> ChannelError:
        cause = self._http.cause(answer.description, code)
        if code in (401, 404):
            return errors.bad_credentials(self._service, cause)
        if code == 409 and "webhook" in cause.lower():
            return _webhook_in_the_way()
        if code == 409:
            return TemporaryError(tr("Another program is reading this bot's messages."), RIVAL_SECONDS)
        if code == 429:
            return errors.too_fast(self._service, answer.parameters.retry_after)
        if code == 413 or re.search("too (long|big|large)", cause):
            return errors.too_long(self._service)
        return (errors.unavailable if code >= 500 else errors.refused)(self._service, cause)

    async def check(self) -> str:
        bot = await self._call("getMe", Named, {})
        if (await self._call("getWebhookInfo", _Webhook, {})).url:
            raise _webhook_in_the_way()
        return f"@{bot.username}"

    async def _connection(self, inbox: Inbox) -> None:
        bot = await self._call("getMe", Named, {})
        wait = 0
        while True:
            poll: dict[str, object] = {"timeout": wait, "allowed_updates": ["message", "callback_query"]}
            if self._offset is not None:
                poll["offset"] = self._offset
            updates = await self._call("getUpdates", list[Raw], poll, seconds=wait + POLL_GRACE_SECONDS)
            # The offset has done its work, and after an idle week the next id may be lower.
            self._offset = None
            self._connected(inbox)
            wait = POLL_SECONDS
            for raw in updates:
                numbered = parse(bytes(raw), _Numbered)
                if numbered is None:
                    raise self._http.garbled(200)
                if not await self._take(inbox, parse(bytes(raw), Update) or Update(), bot):
                    raise TemporaryError(tr("A message could not be stored. It will be fetched again."))
                self._offset = numbered.update_id + 1

    async def _take(self, inbox: Inbox, update: Update, bot: Named) -> bool:
        if not (query := update.callback_query):
            message = read_message(update.message, bot) if update.message else None
            return await self._hand_over(inbox, message) is not None
        notice = await self._press(inbox, query, query.message) if query.message else ""
        if notice is not None:
            # This only stops the button's spinner.
            with contextlib.suppress(ChannelError):
                answer = {"callback_query_id": query.id, "text": notice[:200]}
                await self._call("answerCallbackQuery", object, answer, seconds=POLL_GRACE_SECONDS)
        return notice is not None

    async def _press(self, inbox: Inbox, query: CallbackQuery, post: TelegramMessage) -> str | None:
        key, _, button = query.data.partition(":")
        shown = post.reply_markup or InlineKeyboard()
        ticked = self._ticks.get(key, outbound.ticks_shown(shown))
        click = Click(query.id, post.place, str(query.sender.id), str(post.message_id), key, button, ticked)
        if not (tick := read_tick(button)):
            return await self._hand_over(inbox, click)
        ticked = ticked | {tick[0]} if tick[1] else ticked - {tick[0]}
        if not inbox.may_tick(replace(click, button="", ticked=ticked)):
            return errors.ticks_not_yours()
        self._ticks[key] = ticked
        edit = {"chat_id": post.chat.id, "message_id": post.message_id}
        try:
            await self._edit(
                "editMessageReplyMarkup", {**edit, "reply_markup": outbound.with_ticks(shown, key, ticked)}
            )
        except ChannelError as error:
            # A box that still looks empty must not count as ticked.
            self._ticks[key] = ticked & click.ticked
            return str(error)
        return ""

    async def _edit(self, method: str, body: Mapping[str, object]) -> None:
        try:
            await self._call(method, object, body)
        except ChannelError as error:
            if "message is not modified" not in str(error):
                raise

    async def _send(
        self, method: str, chat: str, body: Mapping[str, object], upload: Upload | None = None
    ) -> TelegramMessage:
        chat_id, _, topic = chat.partition("/")
        await self._pace(chat_id, 3 if chat_id.startswith("-") else 1)
        place = {"chat_id": chat_id, "message_thread_id": topic} if topic else {"chat_id": chat_id}
        return await self._call(method, TelegramMessage, {**place, **body}, upload)

    async def send_text(self, chat: str, text: str, key: str) -> float:
        return (await self._send("sendMessage", chat, outbound.plain(text))).date

    async def send_card(self, chat: str, card: Card, key: str) -> tuple[str, float]:
        body = {**outbound.plain(paragraphs(card.title, card.text)), "reply_markup": outbound.keyboard(card)}
        post = await self._send("sendMessage", chat, body)
        return str(post.message_id), post.date

    async def close_card(self, chat: str, message: str, card: Card, outcome: str) -> None:
        self._ticks.pop(card.key, None)
        text = outbound.plain(paragraphs(card.title, card.text, outcome))
        await self._edit("editMessageText", {"chat_id": chat.partition("/")[0], "message_id": message, **text})

    async def _send_upload(self, chat: str, name: str, data: bytes, key: str, picture: bool) -> None:
        method, part = ("sendPhoto", "photo") if picture else ("sendDocument", "document")
        await self._send(method, chat, {}, Upload(part, name, data))

    async def _download(self, reference: str) -> bytes:
        path = (await self._call("getFile", _Stored, {"file_id": reference})).file_path
        return await self._http.fetch(f"/file/bot{self._secret}/{quote(path)}", self.limits.download_bytes)

    async def chat_title(self, chat: str) -> str:
        with contextlib.suppress(ChannelError):
            return (await self._call("getChat", Named, {"chat_id": chat.partition("/")[0]})).name
        return ""
