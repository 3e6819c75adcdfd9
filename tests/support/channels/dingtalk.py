"""DingTalk's open platform, as far as a robot in Stream mode meets it."""

import json
import re

from aiohttp import web

from tests.support.channels.server import OWNER, Post, labelled
from tests.support.channels.sockets import SocketServer
from yologate.frontends.channels.adapter import Account

APP_ID, SECRET = "dinga1b2c3", "dingtalk-Secret-0123456789"
CORP = "dingcorp"
TEMPLATE = "1366a1eb-bc54-4859-ac88-517c56a9acb1.schema"
TOPICS = {"message": "/v1.0/im/bot/messages/get", "click": "/v1.0/card/instances/callback"}
_LIVE = r"(?i)dtmd://\S+|dingtalk://\S+"
_MARKDOWN = r"\[[^\]]*\]\([^)]*\)|<\w|\*\*"
_FAULTS = {
    "rate": ("Forbidden.AccessDenied.QpsLimitForAppkeyAndApi", 403),
    "server": ("system.error", 500),
    "oversize": ("invalidParameter.msgParam.tooLong", 400),
    "blocked": ("invalidParameter.userIds.invalid", 400),
}


def _refusal(code, status=400, text="refused"):
    return web.json_response({"code": code, "message": text, "requestid": "r"}, status=status)


def _old_answer(code=0, **fields):
    return web.json_response({"errcode": code, "errmsg": "refused" if code else "ok", **fields})


class DingTalkServer(SocketServer):
    def __init__(self, cards=True):
        super().__init__()
        self.template = TEMPLATE if cards else ""
        # Where webhooks and downloads are said to be, if not here.
        self.elsewhere = ""
        # Whether uploads are held to the documented list of file types.
        self.strict_types = False
        self._webhooks = {}
        self._topics = set()
        self._cards = {}

    @property
    def account(self):
        return Account(SECRET, APP_ID, self.url, self.template)

    def routes(self):
        return [
            web.post("/v1.0/oauth2/accessToken", self._issue),
            web.post("/v1.0/gateway/connections/open", self._discover),
            web.get("/connect", self._socket),
            web.post("/robot/sendBySession", self._reply),
            web.post("/media/upload", self._upload),
            web.get("/files/{key}", self._file),
            web.post("/v1.0/robot/oToMessages/batchSend", self._signed(self._send)),
            web.post("/v1.0/robot/groupMessages/send", self._signed(self._send)),
            web.post("/v1.0/robot/messageFiles/download", self._signed(self._locate)),
            web.post("/v1.0/card/instances/createAndDeliver", self._signed(self._deliver_card)),
            web.put("/v1.0/card/instances", self._signed(self._update_card)),
        ]

    def sender_id(self, who):
        return f"{CORP}:{who}"

    def chat_id(self, by=OWNER, group=None):
        return f"group:cid/{group}==" if group else f"user:{by}"

    def _content(self, saying):
        # DingTalk has no mark for code, and takes the mention out but not the space after it.
        text = " " * bool(saying.group) + (f"````\n{saying.text}\n````" if saying.code else saying.text)
        if saying.forwarded:
            record = json.dumps([{"msgType": "text", "content": text}], ensure_ascii=False)
            content = {"summary": json.dumps([f"Somebody:{text[:20]}"]), "chatRecord": record}
            return {"msgtype": "chatRecord", "isForwardMsg": "1", "content": content}
        if saying.file:
            code = {"downloadCode": self._store("code", saying.file)}
            if saying.picture and saying.text:
                return {"msgtype": "richText", "content": {"richText": [{"text": text}, {"type": "picture", **code}]}}
            if saying.picture:
                return {"msgtype": "picture", "content": code}
            assert not (saying.text or saying.group), "A robot gets files only in a direct chat, with no caption"
            return {"msgtype": "file", "content": {**code, "fileName": saying.file[0]}}
        message = {"msgtype": "text", "text": {"content": text}}
        if cited := saying.replying_to.text if saying.replying_to else saying.quoting:
            replied = {"msgType": "text", "msgId": f"msg{self._number()}", "content": {"text": cited}}
            message["text"] |= {"isReplyMsg": True, "repliedMsg": replied}
        if saying.replying_to:
            message["originalProcessQueryKey"] = f"carrier-{saying.replying_to.id}"
        return message

    def message(self, saying):
        sent_at, session = int((self.now() - saying.age) * 1000), f"secretsession{self._number()}"
        self._webhooks[session] = self.chat_id(saying.by, saying.group), sent_at + 90 * 60_000
        group = {"conversationTitle": saying.group.title(), "isInAtList": saying.mention} if saying.group else {}
        return {
            "msgId": f"msg{self._number()}",
            "createAt": sent_at,
            "conversationId": f"cid/{saying.group or saying.by}==",
            "conversationType": "2" if saying.group else "1",
            "senderId": f"$:LWCP_v1:${saying.by}",
            "senderStaffId": saying.by,
            "senderCorpId": CORP,
            "senderNick": saying.by.title(),
            "chatbotCorpId": CORP,
            "chatbotUserId": "$:LWCP_v1:$bot",
            "robotCode": APP_ID,
            "sessionWebhook": f"{self.elsewhere or self.url}/robot/sendBySession?session={session}",
            "sessionWebhookExpiredTime": self._webhooks[session][1],
            **group,
            **self._content(saying),
        }

    def click(self, post, label, by=OWNER, untick=()):
        """DingTalk shows no notice, so the answer is always empty."""
        assert not untick, "DingTalk's cards have no tick boxes"
        button = labelled([(button["text"], button) for button in post.controls], label)
        content = json.dumps({"cardPrivateData": {"actionIds": [button["id"]], "params": {}}})
        click = {"type": "actionCallback", "outTrackId": post.id, "corpId": CORP, "userId": by, "content": content}
        return self._click(click)

    def _frame(self, kind, topic, id, data):
        headers = {"topic": topic, "contentType": "application/json", "time": str(int(self.now() * 1000))}
        headers |= {"messageId": id} if id else {}
        return json.dumps({"specVersion": "1.0", "type": kind, "headers": headers, "data": json.dumps(data)})

    async def _push(self, socket, id, delivery):
        if TOPICS[delivery.kind] in self._topics:
            await socket.send_str(self._frame("CALLBACK", TOPICS[delivery.kind], id, delivery.payload))

    async def _heard(self, socket, data):
        ack = json.loads(data)
        await self._answered(ack["headers"].get("messageId"), ack["code"] == 200, "")

    def ping(self):
        self.send_raw(self._frame("SYSTEM", "ping", "ping1", {"opaque": "123-abc"}))

    def ask_to_reconnect(self):
        """The socket stays open, and gets nothing further."""
        socket = self._on_loop(self._live)[-1]
        self._silenced.add(socket)
        self.run(socket.send_str(self._frame("SYSTEM", "disconnect", None, {"reason": "connection is expired"})))

    async def _issue(self, request):
        if await self._body(request) != {"appKey": APP_ID, "appSecret": SECRET} or self._revoked:
            return _refusal("invalidClientIdOrSecret")
        return web.json_response({"accessToken": self._new_token(), "expireIn": 7200})

    async def _discover(self, request):
        body = await self._body(request)
        if (body["clientId"], body["clientSecret"]) != (APP_ID, SECRET) or self._revoked:
            return _refusal("authFailed", 401)
        self._topics = {entry["topic"] for entry in body["subscriptions"] if entry["type"] == "CALLBACK"}
        return web.json_response({"endpoint": self.socket_url, "ticket": self._ticket()})

    def _signed(self, handler):
        async def checked(request):
            body = await self._body(request)
            if not self._is_valid(token := request.headers.get("x-acs-dingtalk-access-token")):
                return _refusal("InvalidAuthentication", text=f"Not a valid access_token: {token}")
            if body.get("robotCode", APP_ID) != APP_ID:
                return _refusal("invalidParameter.robotCode.notExsit")
            return handler(request, body)

        return checked

    def _add(self, chat, text="", **rest):
        self._posts.append(Post(str(self._number()), chat, text, hazards=re.findall(_LIVE, text), **rest))
        return self._posts[-1]

    async def _reply(self, request):
        body = await self._body(request)
        chat, ends_at = self._webhooks[request.query["session"]]
        if self.now() * 1000 > ends_at:
            return _old_answer(300001)
        # These stay in place for the other way of sending, which meets them too.
        if self._faults and self._faults[0] not in ("server", "lost_reply"):
            return _old_answer(410100 if self._faults[0] in ("rate", "hidden") else 400102)
        if self._fault(request):
            return _old_answer(-1)
        post = self._add(chat, body["text"]["content"])
        post.hazards += ["@all"] * bool(body.get("at", {}).get("isAtAll"))
        return _old_answer()

    def _send(self, request, body):
        people, values = body.get("userIds"), json.loads(body["msgParam"])
        fault = "oversize" if len(body["msgParam"].encode()) > 15000 else self._fault(request)
        if people and fault in ("hidden", "blocked"):
            listed = "flowControlledStaffIdList" if fault == "hidden" else "invalidStaffIdList"
            return web.json_response({"processQueryKey": "q", listed: people})
        if fault:
            return _refusal(*_FAULTS.get(fault, ("send.too.fast", 400)))
        chat = f"user:{people[0]}" if "oToMessages" in request.path else f"group:{body['openConversationId']}"
        if body["msgKey"] == "sampleText":
            post = self._add(chat, values["content"])
        elif body["msgKey"] == "sampleImageMsg":
            post = self._add(chat, file=self._files[values["photoURL"]], picture=True)
        elif body["msgKey"] == "sampleFile" and values["fileType"]:
            post = self._add(chat, file=(values["fileName"], self._files[values["mediaId"]][1]))
        return web.json_response({"processQueryKey": f"carrier-{post.id}"})

    async def _upload(self, request):
        body = await self._body(request)
        name, data = body["media"]
        if not self._is_valid(request.query["access_token"]):
            return _old_answer(40014)
        if body["type"] == "image" and b"IHDR" not in data:
            return _old_answer(40005)
        if body["type"] == "file" and self.strict_types and not re.search(r"\.(docx?|xlsx?|pptx?|zip|pdf|rar)$", name):
            return _old_answer(40005)
        return _old_answer(media_id=self._store("@media", body["media"]), type=body["type"])

    def _locate(self, request, body):
        if body["downloadCode"] not in self._files:
            return _refusal("invalidParameter.robotCode.downloadCode")
        address = f"{self.elsewhere or self.url}/files/{body['downloadCode']}?Signature=a%2Fb%3D"
        return web.json_response({"downloadUrl": address})

    async def _file(self, request):
        if not request.raw_path.endswith("?Signature=a%2Fb%3D"):
            raise web.HTTPForbidden
        return web.Response(body=self._files[request.match_info["key"]][1])

    def _draw(self, post, values):
        """False for parameters that DingTalk would not take."""
        if not all(isinstance(value, str) and len(value.encode()) <= 1024 for value in values.values()):
            return False
        self._cards[post.id] = values
        buttons = json.loads(values.get("sys_full_json_obj", "{}")).get("msgButtons", [])
        markdown = values.get("markdown", "").replace("\n\n", "\n")
        post.text = "\n\n".join(filter(None, [values.get("title"), markdown, values.get("tips")]))
        post.hazards = re.findall(_LIVE, post.text) + re.findall(_MARKDOWN, markdown)
        post.controls = buttons or post.controls
        post.buttons = [button["text"] for button in buttons if button.get("request")]
        return True

    def _deliver_card(self, request, body):
        if (fault := self._fault(request)) in _FAULTS:
            return _refusal(*_FAULTS[fault])
        if not self.template or body["cardTemplateId"] != self.template or body["callbackType"] != "STREAM":
            return _refusal("param.cardTemplateIdInvalid")
        space, id = re.fullmatch(r"dtv1\.card//IM_(ROBOT|GROUP)\.(.+)", body["openSpaceId"]).groups()
        post = Post(body["outTrackId"], f"{'user' if space == 'ROBOT' else 'group'}:{id}")
        if not self._draw(post, body["cardData"]["cardParamMap"]):
            return _refusal("param.cardData.tooLong")
        delivered = not fault and {f"im{space.title()}Open{part}Model" for part in ("Space", "Deliver")} <= set(body)
        if delivered and not self._post(post.id):
            self._posts.append(post)
        result = {"spaceId": id, "success": delivered, "carrierId": f"carrier-{post.id}", "errorMsg": ""}
        return web.json_response({"success": True, "result": {"outTrackId": post.id, "deliverResults": [result]}})

    def _update_card(self, request, body):
        if not (post := self._post(body["outTrackId"])):
            return _refusal("param.cardNotExist")
        kept = self._cards[post.id] if body.get("cardUpdateOptions", {}).get("updateCardDataByKey") else {}
        if not self._draw(post, kept | body["cardData"]["cardParamMap"]):
            return _refusal("param.cardData.tooLong")
        return web.json_response({"success": True, "result": True})
