"""Reads Feishu's events, and the content of its messages."""

import re
from collections.abc import Iterator
from typing import Generic, TypeVar

from msgspec import Struct, field

from yologate.frontends.channels.adapter import Attachment, ChatMessage, Click
from yologate.frontends.channels.transport import errors
from yologate.frontends.channels.transport.markup import as_block, as_code, as_link, as_struck
from yologate.frontends.channels.transport.payloads import Moment, parse
from yologate.text.formatting import paragraphs

T = TypeVar("T")

_FILE_NAMES = {"file": "file", "media": "video.mp4", "audio": "voice.opus"}


class _Ids(Struct):
    open_id: str = ""


class _Mention(Struct):
    key: str = ""
    name: str = ""
    # Bare in a message that was fetched.
    id: _Ids | str = ""

    def is_of(self, bot: str) -> bool:
        return bot == (self.id if isinstance(self.id, str) else self.id.open_id)


class _Element(Struct):
    tag: str = ""
    text: str = ""
    style: list[str] = []
    href: str = ""
    user_id: str = ""
    user_name: str = ""
    emoji_type: str = ""
    image_key: str = ""
    file_key: str = ""
    file_name: str = ""
    is_folder: bool = False


class _Content(_Element):
    title: str = ""
    content: list[list[_Element]] = []
    # The same as Markdown, which alone shows what was set as a quotation.
    content_v2: list[list[_Element]] = []
    files: list[_Element] = []
    zh_cn: "_Content | None" = None
    en_us: "_Content | None" = None
    ja_jp: "_Content | None" = None


class _Sender(Struct):
    sender_id: _Ids = field(default_factory=_Ids)
    sender_type: str = ""


class _Post(Struct):
    message_id: str
    chat_id: str
    chat_type: str = ""
    parent_id: str = ""
    create_time: Moment = 0
    message_type: str = ""
    content: str = ""
    mentions: list[_Mention] = []


class _Received(Struct):
    message: _Post
    sender: _Sender = field(default_factory=_Sender)


class _Body(Struct):
    content: str = ""


class _Item(Struct):
    message_id: str = ""
    msg_type: str = ""
    sender: _Sender = field(default_factory=_Sender)
    body: _Body = field(default_factory=_Body)
    mentions: list[_Mention] = []


class Cited(Struct):
    """One message, or a forwarded bundle and all that is in it."""

    items: list[_Item] = []


class _Action(Struct):
    value: dict[str, object] = {}


class _Context(Struct):
    open_message_id: str
    open_chat_id: str


class _Clicked(Struct):
    operator: _Ids
    action: _Action
    context: _Context


class _Header(Struct):
    event_id: str
    event_type: str


class _Event(Struct, Generic[T]):
    header: _Header
    event: T


def _named(text: str, mentions: list[_Mention], bot: str) -> str:
    names = {mention.key: "" if mention.is_of(bot) else f"@{mention.name}" for mention in mentions}
    text = re.sub(r'<at user_id="([^"<>]*)">([^<>]*)</at>', lambda at: "" if at[1] == bot else f"@{at[2]}", text)
    return re.sub(r"@_user_\d+", lambda found: names.get(found[0], found[0]), text).replace("@_all", "@all")


def _written(element: _Element, bot: str) -> str:
    match element.tag:
        case "code_block":
            return as_block(element.text)
        case "a":
            return as_link(element.text, element.href)
        case "at" if element.user_id.startswith("@_"):
            return element.user_id
        case "at":
            return "" if element.user_id == bot else f"@{element.user_name}"
        case "emotion":
            return f"[{element.emoji_type}]"
    if {"code", "codeInline"} & set(element.style):
        return as_code(element.text)
    return as_struck(element.text) if {"lineThrough", "strikethrough"} & set(element.style) else element.text


def _attachment(message: str, kind: str, element: _Element) -> Attachment | None:
    if element.file_key and not element.is_folder:
        name = element.file_name or _FILE_NAMES.get(kind, "file")
        return Attachment(name, f"{message} {element.file_key} file")
    return Attachment("picture.png", f"{message} {element.image_key} image", True) if element.image_key else None


def _card_texts(card: object) -> Iterator[str]:
    """In reading order, from a card of either schema."""
    waiting = [("", card)]
    while waiting:
        name, value = waiting.pop()
        if isinstance(value, dict):
            waiting += reversed(value.items())
        elif isinstance(value, list):
            waiting += (("", part) for part in reversed(value))
        elif isinstance(value, str) and name in ("title", "text", "content"):
            yield value


def read_content(
    message: str, kind: str, content: str, mentions: list[_Mention], bot: str
) -> tuple[str, tuple[Attachment, ...]] | None:
    """The text and files of a message, or None for a kind that has neither."""
    if kind == "interactive":
        return "\n".join(_card_texts(parse(content, object))), ()
    whole = parse(content, _Content)
    if whole is None or kind not in ("text", "post", "image", *_FILE_NAMES):
        return None
    body = whole.zh_cn or whole.en_us or whole.ja_jp or whole
    rows = body.content_v2 or body.content
    lines = [body.title, body.text, *("".join(_written(element, bot) for element in row) for row in rows)]
    holders = [whole, *whole.files, *(element for row in body.content or rows for element in row)]
    files = (_attachment(message, holder.tag or kind, holder) for holder in holders)
    return _named("\n".join(lines), mentions, bot).strip(), tuple(dict.fromkeys(filter(None, files)))


def read_cited(id: str, cited: Cited, bot: str) -> tuple[str, tuple[Attachment, ...]]:
    texts = []
    attachments: list[Attachment] = []
    for item in cited.items:
        text, files = read_content(id, item.msg_type, item.body.content, item.mentions, bot) or ("", ())
        texts.append(text or " ".join(f"[{file.name}]" for file in files))
        # Feishu hands out no files from inside a bundle, and the bot's own are here already.
        if item.message_id == id and item.sender.sender_type == "user":
            attachments += files
    return paragraphs(*texts), tuple(attachments)


def _message(received: _Received, bot: str) -> ChatMessage:
    post, sender = received.message, received.sender
    is_forward = post.message_type in ("merge_forward", "interactive")
    content = None if is_forward else read_content(post.message_id, post.message_type, post.content, post.mentions, bot)
    text, attachments = content or ("", ())
    is_own = post.message_type in ("text", "post")
    direct = post.chat_type == "p2p"
    return ChatMessage(
        id=post.message_id,
        chat=post.chat_id,
        direct=direct,
        sender=sender.sender_id.open_id if sender.sender_type == "user" else "",
        sender_name="",
        sent_at=post.create_time / 1000,
        typed=text if is_own else "",
        quoted="" if is_own else text,
        attachments=attachments,
        addressed=direct or any(mention.is_of(bot) for mention in post.mentions),
        unreadable="" if content or is_forward else errors.unreadable_kind(),
        cites=post.message_id if is_forward else post.parent_id,
        replies_to=post.parent_id,
    )


def _click(id: str, clicked: _Clicked) -> Click:
    action, context = clicked.action, clicked.context
    key, _, button = str(action.value.get("press", "")).partition(".")
    return Click(id, context.open_chat_id, clicked.operator.open_id, context.open_message_id, key, button)


def read_event(payload: bytes, bot: str) -> ChatMessage | Click | None:
    """`bot` is our own open id."""
    if (received := parse(payload, _Event[_Received])) and received.header.event_type == "im.message.receive_v1":
        return _message(received.event, bot)
    if (clicked := parse(payload, _Event[_Clicked])) and clicked.header.event_type == "card.action.trigger":
        return _click(clicked.header.event_id, clicked.event)
    return None
