"""Telegram's Bot API, as far as a polling bot meets it."""

import asyncio
import contextlib
import json
import re
import zlib

from aiohttp import web

from tests.support.channels.server import BOT_NAME, OWNER, ChatServer, Post, labelled
from yologate.frontends.channels.adapter import Account

TOKEN = "7000001:AAtelegram-Secret_0123456789"
BOT = {"id": 7000001, "is_bot": True, "first_name": BOT_NAME, "username": "gatekeeper_bot"}
_COMMAND = r"(?<![\w/<>])/\w{1,64}(?:@\w{3,32})?(?![\w/<>])"
_MENTION = r"(?<!\w)@\w{3,32}"
_FAULTS = {
    "rate": (429, "Too Many Requests: retry after 1", {"retry_after": 1}),
    "server": (500, "Internal Server Error"),
    "hidden": (500, "Internal Server Error", None, 200),
    "oversize": (400, "Bad Request: message is too long"),
    "blocked": (403, "Forbidden: bot was blocked by the user"),
}


class Refusal(Exception):
    def __init__(self, code, description, parameters=None, status=None):
        self.answer = {"ok": False, "error_code": code, "description": description}
        self.answer |= {"parameters": parameters} if parameters else {}
        self.status = status or code


def units(text):
    return len(text.encode("utf-16-le")) // 2


def _spans(pattern, text):
    return [(units(text[: found.start()]), found[0]) for found in re.finditer(pattern, text, re.ASCII)]


def _hazards(body):
    covered = [
        range(entity["offset"], entity["offset"] + entity["length"])
        for entity in body.get("entities", [])[:100]
        if entity["type"] in ("code", "pre")
    ]
    live = _spans(rf"{_COMMAND}|{_MENTION}|tg://\S+|\bt\.me/\S+", body["text"])
    found = [word for offset, word in live if not any(offset in span for span in covered)]
    if not body.get("link_preview_options", {}).get("is_disabled"):
        found += re.findall(r"https?://\S+", body["text"])
    return found + (["parse_mode"] if "parse_mode" in body else [])


class TelegramServer(ChatServer):
    def __init__(self):
        super().__init__()
        self.webhook = ""
        # Old group id to new.
        self.moved = {}
        self._update_ids = {}
        self._queries = {}
        self._fetched = set()

    @property
    def account(self):
        return Account(TOKEN, base_url=self.url)

    def routes(self):
        return [web.post("/bot{token}/{method}", self._call), web.get("/file/bot{token}/files/{key}", self._file)]

    def sender_id(self, who):
        return str(zlib.crc32(who.encode()))

    def chat_id(self, by=OWNER, group=None):
        return f"-100{self.sender_id(group)}" if group else self.sender_id(by)

    def _user(self, who):
        return {"id": int(self.sender_id(who)), "is_bot": False, "first_name": who.title()}

    def _chat(self, chat):
        if chat.startswith("-"):
            return {"id": int(chat), "type": "supergroup", "title": self._titles.get(chat, "")}
        return {"id": int(chat), "type": "private", "first_name": self._titles.get(chat, "")}

    def _envelope(self, id, chat, sender, age=0):
        return {"message_id": int(id), "date": int(self.now() - age), "chat": self._chat(chat), "from": sender}

    def message(self, saying):
        chat = self.chat_id(saying.by, saying.group)
        message = self._envelope(self._number(), chat, self._user(saying.by), saying.age)
        prefix = f"@{BOT['username']} " if saying.group and saying.mention else ""
        text = (prefix + saying.text).strip()
        entities = [
            {"type": kind, "offset": offset, "length": len(word)}
            for kind, pattern in (("mention", _MENTION), ("bot_command", _COMMAND))
            for offset, word in _spans(pattern, prefix if saying.code else text)
        ]
        if saying.code:
            entities.append({"type": "pre", "offset": units(prefix), "length": units(saying.text)})
        if saying.file:
            name, data = saying.file
            file = {"file_id": self._store("file", saying.file), "file_unique_id": "u", "file_size": len(data)}
            if saying.picture:
                message["photo"] = [
                    {**file, "file_id": "thumb", "width": 9, "height": 9},
                    {**file, "width": 90, "height": 90},
                ]
            else:
                message["document"] = {**file, "file_name": name}
        if text:
            message |= (
                {"caption": text, "caption_entities": entities} if saying.file else {"text": text, "entities": entities}
            )
        if saying.forwarded:
            message["forward_origin"] = {"type": "hidden_user", "date": 1, "sender_user_name": "Somebody"}
        if saying.quoting:
            cited = self._envelope(self._number(), chat, self._user("somebody"))
            message["reply_to_message"] = {**cited, "text": saying.quoting}
        if post := saying.replying_to:
            message["reply_to_message"] = {**self._envelope(post.id, chat, BOT), "text": post.text}
        return {"message": message}

    def _tap(self, post, data, by):
        message = {**self._envelope(post.id, post.chat, BOT), "text": post.text}
        if post.buttons:
            message["reply_markup"] = {"inline_keyboard": post.controls}
        query = {"id": str(self._number()), "from": self._user(by), "chat_instance": "1", "data": data}
        return self._click({"callback_query": {**query, "message": message}})

    def click(self, post, label, by=OWNER, untick=()):
        for index in untick:
            self._tap(post, post.controls[index][0]["callback_data"], by)
        keys = [(key["text"], key["callback_data"]) for row in post.controls for key in row]
        return self._tap(post, labelled(keys, label), by)

    async def _offer(self, delivery):
        self._update_ids.setdefault(delivery, self._number())
        self._fetched.discard(delivery)
        if isinstance(query := delivery.payload.get("callback_query"), dict):
            self._queries[str(query.get("id"))] = delivery
        for poll in self._live():
            if not poll.done():
                poll.set_result(None)

    async def _call(self, request):
        body = await self._body(request)
        if request.content_type != "application/json":
            for name in body.keys() & {"entities", "reply_markup", "link_preview_options", "allowed_updates"}:
                body[name] = json.loads(body[name])
        try:
            if request.match_info["token"] != TOKEN or self._revoked:
                raise Refusal(401, "Unauthorized")
            method = getattr(self, f"_do_{request.match_info['method']}", None)
            if not method:
                raise Refusal(404, "Not Found")
            return web.json_response({"ok": True, "result": await method(request, body)})
        except Refusal as refusal:
            return web.json_response(refusal.answer, status=refusal.status)

    async def _file(self, request):
        if request.match_info["token"] != TOKEN:
            raise web.HTTPNotFound
        return web.Response(body=self._files[request.match_info["key"]][1])

    async def _do_getMe(self, request, body):
        self.connections += 1
        return BOT

    async def _do_getWebhookInfo(self, request, body):
        return {"url": self.webhook, "has_custom_certificate": False, "pending_update_count": len(self._waiting)}

    async def _do_getUpdates(self, request, body):
        if self.webhook:
            raise Refusal(409, "Conflict: can't use getUpdates method while webhook is active")
        for delivery in list(self._waiting):
            if delivery in self._fetched and self._update_ids[delivery] < int(body.get("offset", 0)):
                self._acknowledge(delivery)
        for older in self._live():
            if not older.done():
                older.set_exception(Refusal(409, "Conflict: terminated by other getUpdates request"))
        if not self._waiting and (seconds := min(int(body.get("timeout", 0)), 50)):
            poll = self._loop.create_future()
            self._joined(poll, request)
            try:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(poll, seconds)
                if poll in self._silenced:
                    await self._loop.create_future()
            finally:
                self._left(poll)
        batch = sorted(self._waiting, key=self._update_ids.get)[:100]
        self._fetched.update(batch)
        return [{**delivery.payload, "update_id": self._update_ids[delivery]} for delivery in batch]

    def _accept(self, request, body):
        chat = str(body["chat_id"])
        if fault := self._fault(request):
            raise Refusal(*_FAULTS[fault])
        if chat in self.moved:
            description = "Bad Request: group chat was upgraded to a supergroup chat"
            raise Refusal(400, description, {"migrate_to_chat_id": int(self.moved[chat])})
        if not re.fullmatch(r"-?\d+", chat):
            raise Refusal(400, "Bad Request: chat not found")
        return Post(str(self._number()), chat)

    def _publish(self, post):
        self._posts.append(post)
        return self._envelope(post.id, post.chat, BOT)

    def _write(self, post, body):
        text = body["text"]
        if not text.strip():
            raise Refusal(400, "Bad Request: message text is empty")
        if len(text) > 4096:
            raise Refusal(*_FAULTS["oversize"])
        if any(entity["offset"] + entity["length"] > units(text) for entity in body.get("entities", [])):
            raise Refusal(400, "Bad Request: can't parse entities: entity ends after the end of the text")
        post.text, post.hazards = text, _hazards(body)
        self._draw(post, body)

    def _draw(self, post, body):
        rows = body.get("reply_markup", {}).get("inline_keyboard", [])
        keys = [key for row in rows for key in row]
        if any(not 1 <= len(key["callback_data"].encode()) <= 64 for key in keys):
            raise Refusal(400, "Bad Request: BUTTON_DATA_INVALID")
        post.controls = rows or post.controls
        post.boxes = [key["text"][2:] for key in keys if key["text"][0] in "☑☐"]
        post.buttons = [key["text"] for key in keys if key["text"][0] not in "☑☐"]

    async def _do_sendMessage(self, request, body):
        post = self._accept(request, body)
        self._write(post, body)
        return {**self._publish(post), "text": post.text}

    async def _do_sendDocument(self, request, body):
        post = self._accept(request, body)
        post.file, post.picture = body.get("document") or body["photo"], "photo" in body
        if post.picture and b"IHDR" not in post.file[1]:
            raise Refusal(400, "Bad Request: IMAGE_PROCESS_FAILED")
        return self._publish(post)

    _do_sendPhoto = _do_sendDocument

    def _edited(self, body):
        post = self._post(body["message_id"])
        if not post or post.chat != str(body["chat_id"]):
            raise Refusal(400, "Bad Request: message to edit not found")
        rows = body.get("reply_markup", {}).get("inline_keyboard")
        if body.get("text", post.text) == post.text and rows == (post.controls if post.buttons else None):
            raise Refusal(400, "Bad Request: message is not modified: specified new message content is the same")
        return post

    async def _do_editMessageText(self, request, body):
        self._write(post := self._edited(body), body)
        return self._envelope(post.id, post.chat, BOT)

    async def _do_editMessageReplyMarkup(self, request, body):
        self._draw(post := self._edited(body), body)
        return self._envelope(post.id, post.chat, BOT)

    async def _do_answerCallbackQuery(self, request, body):
        delivery = self._queries.pop(str(body["callback_query_id"]), None)
        if not delivery or len(body.get("text", "")) > 200:
            raise Refusal(400, "Bad Request: query is too old and response timeout expired or query ID is invalid")
        delivery.notice = body.get("text", "")
        return True

    async def _do_getFile(self, request, body):
        if body["file_id"] not in self._files:
            raise Refusal(400, "Bad Request: invalid file_id")
        return {"file_id": body["file_id"], "file_unique_id": "u", "file_path": f"files/{body['file_id']}"}

    async def _do_getChat(self, request, body):
        if str(body["chat_id"]) not in self._titles:
            raise Refusal(400, "Bad Request: chat not found")
        return self._chat(str(body["chat_id"]))
