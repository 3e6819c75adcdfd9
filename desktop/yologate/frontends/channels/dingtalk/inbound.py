"""Reads DingTalk's robot messages and card callbacks."""

from msgspec import Raw, Struct, field

from yologate.frontends.channels.adapter import UNKNOWN_MESSAGE, Attachment, ChatMessage, Click
from yologate.frontends.channels.transport import errors
from yologate.frontends.channels.transport.payloads import Moment, parse
from yologate.text.formatting import paragraphs
from yologate.text.translation import tr

# What a chat's name begins with. An outsider has no staff id, and can be reached only by a session's webhook.
PERSON, GROUP, OUTSIDER = "user", "group", "outsider"

_FILE_NAMES = {"picture": "picture.png", "file": "file", "video": "video.mp4", "audio": "voice.amr"}
# Content is read apart, so that a shape that we do not know costs no more than itself.
_NOTHING = Raw(b"{}")


class _Content(Struct, rename="camel"):
    text: str = ""
    # For a quoted message's rich text.
    content: str = ""
    type: str = ""
    download_code: str = ""
    file_name: str = ""
    recognition: str = ""
    summary: str | list[str] = ""
    chat_record: str | list[object] = ""
    rich_text: "list[_Content]" = []


class _Replied(Struct, rename="camel"):
    msg_id: str = ""
    msg_type: str = ""
    content: Raw = _NOTHING


class _Text(Struct, rename="camel"):
    content: str = ""
    is_reply_msg: object = False
    replied_msg: _Replied = field(default_factory=_Replied)


class DingTalkMessage(Struct, rename="camel"):
    msg_id: str
    conversation_id: str
    conversation_type: str | int = ""
    conversation_title: str = ""
    msgtype: str = ""
    create_at: Moment = 0
    sender_staff_id: str = ""
    sender_corp_id: str = ""
    sender_nick: str = ""
    chatbot_corp_id: str = ""
    is_in_at_list: bool = True
    is_forward_msg: str | int | bool = ""
    original_process_query_key: str = ""
    session_webhook: str = ""
    session_webhook_expired_time: Moment = 0
    error_message: str = ""
    text: _Text = field(default_factory=_Text)
    content: Raw = _NOTHING

    @property
    def direct(self) -> bool:
        return str(self.conversation_type) == "1"

    @property
    def place(self) -> str:
        if not self.direct:
            return f"{GROUP}:{self.conversation_id}"
        # The same staff id names somebody else in the robot's own organisation.
        if self.sender_staff_id and self.chatbot_corp_id in ("", self.sender_corp_id):
            return f"{PERSON}:{self.sender_staff_id}"
        return f"{OUTSIDER}:{self.conversation_id}"


class _Pressed(Struct, rename="camel"):
    action_ids: list[str] = []
    params: dict[str, object] = {}


class _Private(Struct, rename="camel"):
    card_private_data: _Pressed


class _Callback(Struct, rename="camel"):
    out_track_id: str
    content: str
    corp_id: str = ""
    user_id: str = ""


def _person(organisation: str, staff: str) -> str:
    return f"{organisation}:{staff}" if organisation and staff else ""


def _record(content: _Content) -> str:
    """Forwarded messages. The summary names who spoke but is cut short; the record is JSON, of no fixed shape."""
    parts = (content.summary, content.chat_record)
    return paragraphs(*(part if isinstance(part, str) else "\n".join(map(str, part)) for part in parts))


def _read(kind: str, raw: Raw) -> tuple[str, str, list[Attachment]]:
    """What was written, what was only passed on or spoken, and the files."""
    if (content := parse(bytes(raw), _Content)) is None:
        return "", parse(bytes(raw), str) or "", []
    files = [
        Attachment(part.file_name or _FILE_NAMES.get(role, "file"), part.download_code, role == "picture")
        for role, part in [(kind, content), *(("picture", part) for part in content.rich_text)]
        if part.download_code and not part.recognition
    ]
    written = "".join(part.text or part.content for part in [content, *content.rich_text])
    return written.strip(), content.recognition or _record(content), files


def read_message(post: DingTalkMessage) -> ChatMessage:
    written, passed_on, files = _read(post.msgtype, post.content)
    written = post.text.content.strip() or written
    replied = post.text.replied_msg
    *cited, cited_files = _read(replied.msg_type, replied.content)
    is_reply = post.text.is_reply_msg in (True, "true")
    is_own = post.msgtype in ("text", "richText") and post.is_forward_msg in ("", "0", "false", 0)
    if written or passed_on or files:
        unreadable = ""
    elif post.error_message:
        unreadable = tr("DingTalk held the message back: {cause}", cause=post.error_message)
    else:
        unreadable = "" if is_own else errors.unreadable_kind()
    return ChatMessage(
        id=post.msg_id,
        chat=post.place,
        direct=post.direct,
        sender=_person(post.sender_corp_id, post.sender_staff_id),
        sender_name=post.sender_nick,
        sent_at=post.create_at / 1000,
        typed=written if is_own else "",
        quoted=paragraphs(*cited, passed_on, "" if is_own else written),
        attachments=(*files, *cited_files),
        addressed=post.direct or post.is_in_at_list,
        unreadable=unreadable,
        replies_to=post.original_process_query_key or replied.msg_id or (UNKNOWN_MESSAGE if is_reply else ""),
    )


def read_click(id: str, data: str) -> Click | None:
    callback = parse(data, _Callback)
    private = parse(callback.content, _Private) if callback else None
    if not (callback and private):
        return None
    pressed = private.card_private_data
    # A template gives the button's id as a parameter or as the action's id, as its maker chose.
    button = str(pressed.params.get("id") or next(iter(pressed.action_ids), ""))
    card = callback.out_track_id
    return Click(id, "", _person(callback.corp_id, callback.user_id), card, card, button)
