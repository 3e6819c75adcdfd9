"""Feishu's open platform, as far as a bot on the long connection meets it."""

import base64
import json
import re
from dataclasses import replace
from urllib.parse import urlencode

from aiohttp import web

from tests.support.channels.feishu_frames import pack, unpack
from tests.support.channels.server import BOT_NAME, OWNER, Post, labelled
from tests.support.channels.sockets import SocketServer
from yologate.frontends.channels.adapter import Account

APP_ID, SECRET = "cli_a1b2c3", "feishu-Secret-0123456789"
BOT_ID = "ou_bot"
SERVICE = 33554678
_LIVE = re.compile(r"<at |</?[bius]>|\[[^\]]*\]\([^)]*\)|https?://\S+")
_FAULTS = {
    "rate": (99991400, "request trigger frequency limit", 429, {"x-ogw-ratelimit-reset": "1"}),
    "server": (1, "internal error", 500),
    "hidden": (230020, "This operation triggers the frequency limit.", 200),
    "oversize": (230025, "The length of the message content reaches its limit."),
    "blocked": (230013, "Bot has NO availability to this user."),
}


def _refusal(code, text, status=400, headers=None):
    return web.json_response({"code": code, "msg": text}, status=status, headers=headers)


def _success(data):
    return web.json_response({"code": 0, "msg": "success", "data": data})


def _nodes(value):
    """Every tagged part of a card, in reading order."""
    if isinstance(value, dict):
        if "tag" in value:
            yield value
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            yield from _nodes(inner)


def _tagged(card, tag):
    return [node for node in _nodes(card) if node["tag"] == tag]


class FeishuServer(SocketServer):
    def __init__(self):
        super().__init__()
        # Each event is cut into this many frames, which are sent last first.
        self.parts = 1
        self.ping_interval = 120
        self.answers_pings = True
        # The headers that come with a refused ticket.
        self.refusal = {"handshake-status": "514", "handshake-msg": "auth failed"}
        self._uuids = {}
        self._history = {}

    @property
    def account(self):
        return Account(SECRET, APP_ID, self.url)

    def routes(self):
        messages = "/open-apis/im/v1/messages"
        return [
            web.post("/open-apis/auth/v3/tenant_access_token/internal", self._issue),
            web.post("/callback/ws/endpoint", self._discover),
            web.get("/connect", self._socket),
            web.get("/open-apis/bot/v3/info", self._signed(self._identity)),
            web.post(messages, self._signed(self._send)),
            web.get(messages + "/{id}", self._signed(self._recall)),
            web.patch(messages + "/{id}", self._signed(self._patch)),
            web.get(messages + "/{id}/resources/{key}", self._signed(self._resource)),
            web.post("/open-apis/im/v1/{kind:image|file}s", self._signed(self._upload)),
            web.get("/open-apis/im/v1/chats/{id}", self._signed(self._chat)),
        ]

    def sender_id(self, who):
        return f"ou_{who}"

    def chat_id(self, by=OWNER, group=None):
        return f"oc_group_{group}" if group else f"oc_{by}"

    def event(self, kind, event):
        header = {"event_id": f"ev{self._number()}", "event_type": kind, "create_time": str(int(self.now() * 1000))}
        return {"schema": "2.0", "header": {**header, "app_id": APP_ID, "tenant_key": "t", "token": ""}, "event": event}

    def _remember(self, id, kind, content, sender="user"):
        body = {"content": content if isinstance(content, str) else json.dumps(content)}
        self._history[id] = [{"message_id": id, "msg_type": kind, "sender": {"sender_type": sender}, "body": body}]
        return id

    def _content(self, saying, mentioned):
        if saying.forwarded:
            return "merge_forward", "Merged and Forwarded Message"
        rows = [[{"tag": "at", "user_id": "@_user_1", "user_name": BOT_NAME}]] if mentioned else []
        if saying.code:
            rows.append([{"tag": "code_block", "language": "PLAIN_TEXT", "text": saying.text}])
            return "post", {"title": "", "content": rows}
        if not saying.file:
            return "text", {"text": "@_user_1 " * mentioned + saying.text}
        key = self._store("img_" if saying.picture else "file_", saying.file)
        file = {"image_key": key} if saying.picture else {"file_key": key, "file_name": saying.file[0]}
        if not (saying.text or mentioned):
            return "image" if saying.picture else "file", file
        rows.append([{"tag": "text", "text": saying.text, "style": []}])
        if saying.picture:
            return "post", {"title": "", "content": [*rows, [{"tag": "img", **file}]]}
        return "post", {"title": "", "content": rows, "files": [file]}

    def message(self, saying):
        id, mentioned = f"om_{self._number()}", bool(saying.group and saying.mention)
        kind, content = self._content(saying, mentioned)
        self._remember(id, kind, content)
        if saying.forwarded:
            inner = self._remember(f"om_{self._number()}", *self._content(replace(saying, forwarded=False), False))
            self._history[id] += self._history[inner]
        message = {
            "message_id": id,
            "create_time": str(int((self.now() - saying.age) * 1000)),
            "chat_id": self.chat_id(saying.by, saying.group),
            "chat_type": "group" if saying.group else "p2p",
            "message_type": kind,
            "content": content if isinstance(content, str) else json.dumps(content, ensure_ascii=False),
        }
        if mentioned:
            message["mentions"] = [{"key": "@_user_1", "id": {"open_id": BOT_ID, "user_id": None}, "name": BOT_NAME}]
        if post := saying.replying_to:
            message["parent_id"] = message["root_id"] = post.id
        elif saying.quoting:
            cited = self._remember(f"om_{self._number()}", "text", {"text": saying.quoting})
            message["parent_id"] = message["root_id"] = cited
        sender = {"sender_id": {"open_id": self.sender_id(saying.by)}, "sender_type": "user", "tenant_key": "t"}
        return self.event("im.message.receive_v1", {"sender": sender, "message": message})

    def click(self, post, label, by=OWNER, untick=()):
        for index in untick:
            self.click(post, f"☑ {post.boxes[index]}", by)
        button = labelled([(node["text"]["content"], node) for node in _tagged(post.controls, "button")], label)
        action = {"tag": "button", "value": button["behaviors"][0]["value"]}
        event = {
            "operator": {"open_id": self.sender_id(by), "tenant_key": "t"},
            "token": f"c-{self._number()}",
            "action": action,
            "host": "im_message",
            "context": {"open_message_id": post.id, "open_chat_id": post.chat},
        }
        return self._click(self.event("card.action.trigger", event))

    async def _push(self, socket, id, delivery):
        payload = json.dumps(delivery.payload, ensure_ascii=False).encode(errors="backslashreplace")
        size = -(-len(payload) // self.parts)
        for index in reversed(range(self.parts)):
            headers = {"type": "event", "message_id": id, "trace_id": "trace", "sum": self.parts, "seq": index}
            part = payload[index * size : (index + 1) * size]
            frame = {"SeqID": 2**63 + index, "LogID": 7, "service": SERVICE, "method": 1, "LogIDNew": b"log"}
            await socket.send_bytes(pack(**frame, headers=headers, payload_type=b"json", payload=part))

    async def _heard(self, socket, data):
        frame = unpack(data)
        if frame["method"] == 1:
            answer = json.loads(frame["payload"])
            id, response = frame["headers"].get("message_id"), json.loads(base64.b64decode(answer.get("data", "e30=")))
            if card := response.get("card"):
                assert card["type"] == "raw"
                self._draw(self._post(self._pushed[id].payload["event"]["context"]["open_message_id"]), card["data"])
            await self._answered(id, answer["code"] == 200, response.get("toast", {}).get("content", ""))
        elif frame["headers"] == {"type": "ping"} and frame["service"] == SERVICE and self.answers_pings:
            pong = {**frame, "headers": {"type": "pong"}, "payload": json.dumps(self._config()).encode()}
            await socket.send_bytes(pack(**pong))

    def _config(self):
        return {"ReconnectCount": -1, "ReconnectInterval": 1, "ReconnectNonce": 1, "PingInterval": self.ping_interval}

    def _refuse_socket(self):
        return web.Response(status=400, headers=self.refusal)

    async def _issue(self, request):
        if await self._body(request) != {"app_id": APP_ID, "app_secret": SECRET} or self._revoked:
            return _refusal(10014, "app secret invalid", 200)
        return web.json_response({"code": 0, "msg": "ok", "tenant_access_token": self._new_token(), "expire": 7200})

    async def _discover(self, request):
        if await self._body(request) != {"AppID": APP_ID, "AppSecret": SECRET} or self._revoked:
            return _refusal(1000040345, "app_id or app_secret is invalid", 200)
        query = urlencode({"device_id": 1, "service_id": SERVICE, "ticket": self._ticket()})
        return _success({"URL": f"{self.socket_url}?{query}", "ClientConfig": self._config()})

    def _signed(self, handler):
        async def checked(request):
            body = await self._body(request)
            token = request.headers.get("Authorization", "").removeprefix("Bearer ")
            if not self._is_valid(token):
                return _refusal(99991663, f"Invalid access token for authorization: {token}")
            return handler(request, body)

        return checked

    def _identity(self, request, body):
        return web.json_response({"code": 0, "bot": {"activate_status": 2, "app_name": BOT_NAME, "open_id": BOT_ID}})

    def _draw(self, post, card):
        """False for a card that Feishu would not take."""
        buttons = _tagged(card, "button")
        if card.get("schema") != "2.0" or any(len(node["text"]["content"]) > 100 for node in buttons):
            return False
        texts = [card.get("header", {}).get("title"), *(node["text"] for node in _tagged(card, "div"))]
        post.text = "\n\n".join(text["content"] for text in texts if text)
        post.hazards = [node["content"] for node in _tagged(card, "markdown") + _tagged(card, "lark_md")]
        post.controls = card if buttons else post.controls
        labels = [node["text"]["content"] for node in buttons]
        post.boxes = [label[2:] for label in labels if label[0] in "☑☐"]
        post.buttons = [label for label in labels if label[0] not in "☑☐"]
        return True

    def _send(self, request, body):
        kind, content = body["msg_type"], json.loads(body["content"])
        if fault := self._fault(request):
            return _refusal(*_FAULTS[fault])
        if request.content_length > (150_000 if kind == "text" else 30_000):
            return _refusal(*_FAULTS["oversize"])
        if request.query.get("receive_id_type") != "chat_id" or len(body.get("uuid", "")) > 50:
            return _refusal(99992402, "field validation failed")
        if body.get("uuid") in self._uuids:
            return _success(self._uuids[body["uuid"]])
        post = Post(f"om_{self._number()}", body["receive_id"])
        if kind == "text":
            post.text, post.hazards = content["text"], _LIVE.findall(content["text"])
        elif kind != "interactive":
            post.file, post.picture = self._files[content[f"{kind}_key"]], kind == "image"
        elif not self._draw(post, content):
            return _refusal(230099, "Failed to create card content")
        self._posts.append(post)
        self._remember(post.id, kind, content, "app")
        sent = {"message_id": post.id, "chat_id": post.chat, "create_time": str(int(self.now() * 1000))}
        self._uuids[body.get("uuid") or post.id] = sent
        return _success(sent)

    def _patch(self, request, body):
        post = self._post(request.match_info["id"])
        if not post:
            return _refusal(230011, "The message was withdrawn.")
        if request.content_length > 30_000:
            return _refusal(*_FAULTS["oversize"])
        return _success({}) if self._draw(post, json.loads(body["content"])) else _refusal(230099, "Bad card")

    def _recall(self, request, body):
        items = self._history.get(request.match_info["id"], [])
        if request.query.get("card_msg_content_type") != "user_card_content":
            stub = {"content": json.dumps({"elements": [[{"tag": "text", "text": "请升级至最新版本客户端"}]]})}
            items = [{**item, "body": stub} if item["msg_type"] == "interactive" else item for item in items]
        return _success({"items": items}) if items else _refusal(230027, "Lack of necessary permissions.")

    def _resource(self, request, body):
        key = request.match_info["key"]
        if key not in self._files or key.startswith("img_") != (request.query["type"] == "image"):
            return _refusal(234003, "File not in message.")
        return web.Response(body=self._files[key][1])

    def _upload(self, request, body):
        if request.match_info["kind"] == "file" and body["file_type"] == "stream":
            return _success({"file_key": self._store("file_", (body["file_name"], body["file"][1]))})
        if body["image_type"] != "message" or b"IHDR" not in body["image"][1]:
            return _refusal(234011, "Can't recognize the image format.")
        return _success({"image_key": self._store("img_", body["image"])})

    def _chat(self, request, body):
        chat = request.match_info["id"]
        return _success({"name": self._titles.get(chat, "")} if chat.startswith("oc_group_") else {"chat_mode": "p2p"})
